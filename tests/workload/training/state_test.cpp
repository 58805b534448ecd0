#include "astra/presets/presets.h"
#include "tests/workload/training/trial.h"
#include "workload/compute/kernels.h"
#include "workload/training/offload.h"
#include "workload/training/optimizer.h"
#include "workload/training/sharding.h"

namespace astra::test {
namespace {

constexpr double kLayerWeights = 8 * (12.0 * kHidden + 2) * kHidden;
constexpr double kTableWeights = 2 * 8192.0 * kHidden;
constexpr double kWeights = kLayerWeights + kTableWeights;

TEST(Sharding, HsdpGathersInADomainAndSumsEachShardOnce) {
  Trial trial;
  trial.cluster = topology(R"({"fabric": "rail-optimized", "gpu": "H100", "gpus": 32,
                               "nic": {"bandwidth": "50Gbps"}})");
  trial.plan.sharding = Sharding::kParameters;
  const Prediction flat = trial.run();
  trial.plan.sharding = Sharding::kHybrid;
  const Prediction hybrid = trial.run();
  EXPECT_EQ(hybrid.memory[0].optimizer.real(), 12 * kWeights / 8);
  EXPECT_EQ(sum_of(hybrid, "parameters").size, sum_of(flat, "parameters").size);
  // Two micro-batches are reduced in the group, and then an eighth across the groups.
  EXPECT_EQ(sum_of(hybrid, "gradients").size.real(), 4 * kWeights * (2 + 1.0 / 8));
  EXPECT_LT(exposed(hybrid, Cause::kDp), exposed(flat, Cause::kDp));
}

TEST(Sharding, ShardGroupsCutTheExpertsRanksIntoAsManyCopies) {
  Trial trial;
  trial.model.experts = {.count = 8, .top_k = 2, .ffn = 512};
  trial.plan.ep = 4;
  trial.plan.sharding = Sharding::kOptimizer;
  trial.plan.shard_group = 16;
  const ShardGroups groups = shard_groups(trial.training(), Axis::kExpertDp);
  EXPECT_EQ(groups.shards, (Communicator{Cause::kDpEp, 4, 4}));
  EXPECT_EQ(groups.replicas, (Communicator{Cause::kDpEp, 16, 2}));
  trial.plan.shard_group = 2;
  EXPECT_THAT(refusal([&] { check_plan(trial.model, trial.plan); }), HasSubstr("keep 16 copies"));
  trial.plan.shard_group = 5;
  EXPECT_THAT(refusal([&] { check_plan(trial.model, trial.plan); }), HasSubstr("the 32 ranks"));
}

TEST(Sharding, PyTorchsFsdpMovesTheWeightsOnceInAPipeline) {
  Trial trial;
  trial.platform = platform_for(trial.cluster.gpu, "fsdp", "ideal");
  trial.plan.pp = 2;
  trial.plan.sharding = Sharding::kParameters;
  const Prediction prediction = trial.run();
  EXPECT_EQ(sum_of(prediction, "parameters").size.real(), 2 * kWeights / 2);
  EXPECT_EQ(prediction.memory[0].weights.real(), 2 * kWeights / 2);
}

TEST(Sharding, AShardedOptimizerWritesAndGathersQuantisedWeights) {
  const auto bytes_each = [](const char* gpu, Precision precision, Sharding sharding) {
    Trial trial;
    trial.platform = platform_for(find_gpu(gpu), "megatron-core", "ideal");
    trial.plan.precision = precision;
    trial.plan.sharding = sharding;
    const WeightFormat format = weight_format(trial.training(), LayerKind::kDenseLayer);
    EXPECT_EQ(weight_format(trial.training(), LayerKind::kHead).kept, 2);
    return std::pair{format.kept, format.gathered};
  };
  EXPECT_EQ(bytes_each("H100", Precision::kFp8, Sharding::kNone).first, 2 + 1 + 1);
  EXPECT_EQ(bytes_each("H100", Precision::kFp8, Sharding::kOptimizer), std::pair(2.0, 1.0));
  EXPECT_EQ(bytes_each("B200", Precision::kFp8, Sharding::kOptimizer), std::pair(1.0, 1.0));
  EXPECT_EQ(bytes_each("B200", Precision::kMxfp8, Sharding::kOptimizer),
            std::pair(2 * (1 + 1.0 / 32), 2.0));
  EXPECT_EQ(bytes_each("B200", Precision::kNvfp4, Sharding::kOptimizer),
            std::pair(2 + 2 * (0.5 + 1.0 / 16), 2.0));
}

TEST(Optimizers, MuonKeepsOneMomentAndOrthogonalisesEachMatrixOnce) {
  Trial trial;
  trial.plan.tp = 2;
  trial.plan.sharding = Sharding::kOptimizer;
  trial.plan.optimizer = Optimizer::kMuon;
  trial.platform.stack.pointwise_passes = 0;
  const Prediction muon = trial.run();
  EXPECT_EQ(muon.memory[0].optimizer.real(), (8 * kLayerWeights + 12 * kTableWeights) / 32);

  const Accelerator& gpu = trial.platform.accelerator;
  Time layer;
  for (const double wide : {3 * kHidden, kHidden, 4 * kHidden, 4 * kHidden}) {
    layer += gemm_time(gpu, {kHidden, kHidden, wide}) +
             gemm_time(gpu, {kHidden, kHidden, kHidden}) + gemm_time(gpu, {kHidden, wide, kHidden});
  }
  // Five steps on the matrices of 8 layers, dealt out among 16 ranks.
  const PassResult step = sum_of(muon, "optimizer");
  EXPECT_NEAR((step.compute - streaming_time(gpu, 0)) / layer, 5 * 8 / 16.0, 1e-6);
  EXPECT_EQ(step.size.real(), 4 * (8 * 12.0 * kHidden * kHidden) / 16);
}

TEST(Offload, TheOptimizersShareLeavesTheGpuAndIsWaitedFor) {
  Trial trial;
  trial.plan.offloaded_optimizer = 0.75;
  const Prediction prediction = trial.run();
  EXPECT_EQ(prediction.memory[0].optimizer.real(), 0.25 * 12 * kWeights);
  // The host reads the gradient, reads and writes the state, and writes the weight.
  EXPECT_EQ(prediction.outcome.result.summary().wait_for(Worker::kOffload),
            host_memory_time(trial.cluster.shape, Bytes::nearest(0.75 * (4 + 24 + 2) * kWeights)));
}

TEST(Offload, APassEndsWhenItsActivationsHaveBeenCopied) {
  Trial trial;
  const Prediction plain = trial.run();
  const Bytes layer = ModelWork(trial.training())[LayerKind::kDenseLayer].kept;
  trial.plan.offloaded_layers = 5;
  trial.platform.accelerator.host_bandwidth = gigabytes_per_second(1e6);
  const Prediction hidden = trial.run();
  EXPECT_EQ(plain.memory[0].activations - hidden.memory[0].activations, layer * (5 - 1));
  EXPECT_EQ(hidden.outcome.result.total, plain.outcome.result.total);

  trial.platform.accelerator.host_bandwidth = gigabytes_per_second(1);
  const Prediction slow = trial.run();
  const Time passes =
      slow.outcome.result.total - exposed(slow, Cause::kDp) - sum_of(slow, "optimizer").compute;
  // Out and back, for two micro-batches.
  EXPECT_EQ(passes, copy_time(trial.platform.accelerator, layer * 5) * (2 * 2));
}

}  // namespace
}  // namespace astra::test
