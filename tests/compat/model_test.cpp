#include <astra/model_job.h>
#include <astra/platform.h>
#include <workload/model/accelerator.h>
#include <workload/model/memory.h>
#include <workload/model/model.h>
#include <workload/model/operators.h>
#include <workload/model/pieces.h>
#include <workload/model/stack.h>
#include <workload/model/stages.h>
#include <workload/model/training.h>
#include <workload/model/training_plan.h>

#include "support.h"

namespace compat {
namespace {

constexpr std::int64_t kHidden = 256;
/// Four matrices of attention, two of an MLP four times as wide, and two norms.
constexpr std::int64_t kLayerWeights = (4 + 2 * 4) * kHidden * kHidden + 2 * kHidden;

Model small_model() {
  return {.name = "small",
          .layers = 4,
          .hidden = kHidden,
          .ffn = 4 * kHidden,
          .gated = false,
          .vocab = 1024,
          .tied_embeddings = false,
          .learned_positions = 0,
          .context = 128,
          .attention = Attention{.heads = 4,
                                 .kv_heads = 4,
                                 .head_dim = 64,
                                 .value_dim = 64,
                                 .windowed_share = 0,
                                 .window = 0,
                                 .latent = std::nullopt},
          .experts = std::nullopt};
}

TrainingPlan two_stage_plan() {
  return {.gpus = 4,
          .tp = 1,
          .pp = 2,
          .chunks = 1,
          .cp = 1,
          .ep = 1,
          .etp = std::optional<int>(),
          .sequence = 128,
          .micro_batch = 2,
          .global_batch = 16,
          .schedule = nullptr,
          .embedding_slot = false,
          .loss_slot = false,
          .precision = Precision::kBf16,
          .recompute = Recompute::none(),
          .sharding = Sharding::kNone,
          .context_exchange = ContextExchange::kRing,
          .sequence_parallel = false,
          .fused_attention = true,
          .expert_skew = 1.0,
          .compute_scale = 1.0,
          .overlap_gradients = false,
          .prefetch_parameters = false,
          .overlap_tp = false,
          .overlap_cp = false};
}

Platform own_platform() {
  return {.library = library_for(find_gpu("H100"), "ideal"),
          .accelerator = Accelerator{.name = "own",
                                     .checked = false,
                                     .tflops = 100,
                                     .fp8_tflops = 0,
                                     .processors = 100,
                                     .memory = mebibytes(8192),
                                     .memory_bandwidth = gigabytes_per_second(1000),
                                     .gemm_efficiency = 0.8,
                                     .fp8_efficiency = 0.7,
                                     .attention_efficiency = 0.6},
          .stack = Stack{.name = "own",
                         .checked = false,
                         .defaults = TrainingPlan(),
                         .dropout = false,
                         .fused_accumulation = true,
                         .hides_input_gradient = false,
                         .gradient_bytes = 4,
                         .reduction_bytes = 4,
                         .launch_us = 5.5,
                         .pointwise_passes = 1.5,
                         .attention_speed = 0.9,
                         .overlap_slowdown = 0.25}};
}

ModelJob small_job() {
  return {.model = small_model(),
          .platform = own_platform(),
          .plan = two_stage_plan(),
          .measured = OperatorTimes(),
          .tokens = 1e9};
}

TEST(ReleasedModels, Parameters) {
  Model model = small_model();
  const LayerParameters expected{.dense = kLayerWeights, .routed = 0};
  EXPECT_EQ(layer_parameters(model, false).dense, expected.dense);
  EXPECT_EQ(layer_parameters(model, false).routed, expected.routed);
  // With the embedding, the head and the final norm.
  EXPECT_EQ(parameter_count(model), 4 * kLayerWeights + 2 * 1024 * kHidden + kHidden);
  EXPECT_NEAR(mean_keys(model.attention, 128), 64, 0.5);
  // Six operations for each weight of a matrix, and twelve for each key and hidden unit of a layer.
  const double flops = 6 * (4 * kLayerWeights + 1024 * kHidden) + 12 * 64 * kHidden * 4;
  EXPECT_NEAR(flops_per_token(model, 128), flops, flops / 100);

  model.attention.latent = LatentAttention{.query_rank = 0, .kv_rank = 32, .rope_dim = 16};
  model.experts =
      Experts{.count = 8, .top_k = 2, .ffn = 64, .shared_ffn = 0, .dense_layers = 3, .period = 1};
  EXPECT_FALSE(model.has_experts(2));
  EXPECT_TRUE(model.has_experts(3));
  EXPECT_EQ(parameter_count(model) - active_parameter_count(model), (8 - 2) * 2 * 64 * kHidden);
}

TEST(ReleasedModels, Plans) {
  static_assert(counts_from_zero(Precision::kBf16, Precision::kFp16, Precision::kFp8));
  static_assert(counts_from_zero(Sharding::kNone, Sharding::kOptimizer, Sharding::kGradients,
                                 Sharding::kParameters));
  static_assert(counts_from_zero(ContextExchange::kRing, ContextExchange::kAllToAll));
  expect_table<Precision>(kPrecisions, {"bf16", "fp16", "fp8"});
  expect_table<Sharding>(kShardings, {"none", "zero1", "zero2", "zero3"});
  EXPECT_EQ(find_named(kShardings, "fsdp"), Sharding::kParameters);
  expect_table<ContextExchange>(kContextExchanges, {"ring", "all-to-all"});

  TrainingPlan plan = two_stage_plan();
  EXPECT_EQ(plan.dp(), 2);
  EXPECT_EQ(plan.micro_batches(), 4);
  EXPECT_EQ(plan.expert_tp(), 1);
  EXPECT_EQ(plan.expert_dp(), 2);
  EXPECT_EQ(plan.tokens(), 16 * 128);
  EXPECT_EQ(plan.chosen_schedule(), &one_f_one_b);
  plan.schedule = gpipe;
  EXPECT_EQ(schedule_name(plan), "gpipe");
  EXPECT_EQ(schedule_name(TrainingPlan()), "none");
  plan.loss_slot = true;
  EXPECT_EQ(plan.slots(4), 5);
  plan.set_overlap(true);
  EXPECT_TRUE(plan.overlap_gradients && plan.prefetch_parameters && plan.overlap_tp &&
              plan.overlap_cp);
}

TEST(ReleasedModels, Recompute) {
  static_assert(counts_from_zero(Module::kNorm, Module::kProjections, Module::kCoreAttention,
                                 Module::kMlp, Module::kActivation));
  static_assert(Recompute::selective() == Recompute().with(Module::kCoreAttention));
  static_assert(Recompute::full().has(Module::kMlp) && !Recompute::none().has(Module::kMlp));
  EXPECT_TRUE(parse_recompute("norm,mlp") == Recompute().with(Module::kNorm).with(Module::kMlp));
  EXPECT_THROW(parse_recompute("most", {"a.txt", 1}), InputError);
  EXPECT_EQ(recompute_text(Recompute::full()), "full");
}

TEST(ReleasedModels, Operators) {
  using enum Operator;
  static_assert(counts_from_zero(kEmbedding, kAttentionNorm, kQkv, kCoreAttention, kAttentionOutput,
                                 kMlpNorm, kMlpUp, kMlpActivation, kMlpDown, kRouter, kExpertUp,
                                 kExpertActivation, kExpertDown, kCombine, kFinalNorm, kLogits,
                                 kParameters, kGradients, kOptimizer));
  expect_table<Operator>(
      kOperators,
      {"embedding", "attention_norm", "qkv", "core_attention", "attention_output", "mlp_norm",
       "mlp_up", "mlp_activation", "mlp_down", "router", "expert_up", "expert_activation",
       "expert_down", "combine", "final_norm", "logits", "parameters", "gradients", "optimizer"});
  OperatorTimes times;
  times[kQkv] = MeasuredTime{.forward = Time(1), .backward = Time(2)};
  EXPECT_EQ(std::as_const(times)[kQkv].value().backward, Time(2));
}

TEST(ReleasedModels, Platforms) {
  const Platform own = own_platform();
  expect_constants(
      kAcceleratorConstants, own.accelerator,
      {{"gemm_efficiency", 0.8}, {"fp8_efficiency", 0.7}, {"attention_efficiency", 0.6}});
  expect_constants(kStackConstants, own.stack,
                   {{"launch_us", 5.5},
                    {"pointwise_passes", 1.5},
                    {"attention_speed", 0.9},
                    {"overlap_slowdown", 0.25}});
  static_assert(kReservedMemory == mebibytes(3072) && kDefaultStack == "nemo");
  EXPECT_EQ(usable_memory(own.accelerator), mebibytes(8192 - 3072));

  const Platform preset = platform_for(find_gpu("A100"), "fsdp", "nccl");
  EXPECT_EQ(preset.accelerator.tflops, 312);
  EXPECT_EQ(read_accelerator(JsonValue::parse(preset_file("gpus", "GPU", "A100"))).tflops, 312);
  EXPECT_EQ(preset.stack.defaults.sharding, Sharding::kParameters);
  EXPECT_EQ(read_stack(preset_file("stacks", "stack", "fsdp")).name, preset.stack.name);
}

TEST(ReleasedModels, Training) {
  static_assert(counts_from_zero(Axis::kTp, Axis::kCp, Axis::kDp, Axis::kExpertTp, Axis::kEp,
                                 Axis::kExpertDp));
  static_assert(kAxes == 6);
  const ModelJob job = small_job();
  const ClusterShape cluster = star(4).topology.shape;
  const Training training{.model = job.model,
                          .plan = job.plan,
                          .gpu = job.platform.accelerator,
                          .stack = job.platform.stack,
                          .cluster = cluster,
                          .measured = job.measured};
  EXPECT_EQ(&training_of(job, job.plan, cluster).gpu, &training.gpu);
  EXPECT_TRUE(training.communicator(Axis::kDp) == (Communicator{Cause::kDp, 1, 2}));
  EXPECT_FALSE(training.sequence_parallel());
  EXPECT_FALSE(training.fp8());
  EXPECT_EQ(training.tokens(), 2 * 128);
  EXPECT_EQ(training.slowdown(seconds(9), seconds(1)), seconds(0.25));
  // 1 ms at the NIC's full rate, of which the usual rate is most.
  const Transfer transfer{
      .collective = Collective::kAllReduce, .size = kMillisecondOfBytes, .axis = Axis::kDp};
  EXPECT_NEAR(in_milliseconds(training.rough_time(transfer)), 1.25, 0.25);
}

TEST(ReleasedModels, Pieces) {
  static_assert(counts_from_zero(PieceKind::kEmbedding, PieceKind::kDenseLayer,
                                 PieceKind::kExpertLayer, PieceKind::kHead));
  static_assert(kPieceKinds == 4);
  const Action action{.op = Operator::kQkv,
                      .pass = Pass::kForward,
                      .compute = Time(3),
                      .transfer = std::optional<Transfer>(),
                      .overlapped = false};
  Piece piece{.forward = Actions{action, action},
              .backward = Actions(),
              .weights = Weights{.dense = 1, .routed = 2},
              .kept = Bytes(),
              .recomputed = Bytes(),
              .scratch = Bytes()};
  EXPECT_EQ(compute_of(piece.forward), Time(6));
  piece.weights += piece.weights * 2;
  EXPECT_EQ(piece.weights.total(), 9);
}

TEST(ReleasedModels, StagesAndTheirMemory) {
  const ModelJob job = small_job();
  const ClusterShape cluster = star(4).topology.shape;
  const Training training = training_of(job, job.plan, cluster);
  const Pieces pieces(training);
  EXPECT_EQ(pieces[PieceKind::kDenseLayer].weights.dense, kLayerWeights);
  EXPECT_TRUE(pieces[PieceKind::kExpertLayer].forward.empty());

  const Stages stages(job.model, job.plan);
  const Chunk first{PieceRun{.kind = PieceKind::kEmbedding, .count = 1},
                    {PieceKind::kDenseLayer, 2}};
  EXPECT_TRUE(stages.chunk(0, 0) == first && first < stages.chunk(1, 0));
  EXPECT_EQ(stages.chunks(), 1);
  EXPECT_EQ(stages.layers(1), 2);
  const std::int64_t weights = 2 * kLayerWeights + 1024 * kHidden;
  EXPECT_EQ(stages.weights(0, pieces).total(), weights);
  EXPECT_EQ(in_flight(job.plan, 0, 0), 2);

  const std::vector<StageMemory> memory = peak_memory(training, pieces, stages);
  EXPECT_EQ(memory.at(0).weights, Bytes(2 * weights));
  EXPECT_EQ(memory_by_stage(job, job.plan, cluster).at(0).total(), memory.at(0).total());
  EXPECT_EQ(predict_memory(job, cluster).peak_memory, fullest(memory).total());
}

TEST(ReleasedModels, Predictions) {
  const StageMemory stage{.layers = 1,
                          .weights = Bytes(1),
                          .gradients = Bytes(2),
                          .optimizer = Bytes(3),
                          .activations = Bytes(4),
                          .working = Bytes(5)};
  const Prediction too_large{.outcome = Outcome(),
                             .peak_memory = stage.total(),
                             .usable_memory = Bytes(14),
                             .memory = {stage},
                             .tokens_per_second = 10,
                             .mfu = 0.5};
  EXPECT_FALSE(too_large.fits());
  EXPECT_EQ(too_large.days_to_train(864'000), 1);
  ModelJob job = small_job();
  Simulator cluster = star(4);
  note_caveats(job.model, job.plan, job.platform, too_large, cluster.notes);
  EXPECT_FALSE(cluster.notes.warnings().empty());

  const Prediction prediction =
      predict(job.model, job.plan, cluster.topology, job.platform, Settings(), cluster.notes);
  EXPECT_TRUE(prediction.fits());
  EXPECT_DOUBLE_EQ(prediction.tokens_per_second,
                   16 * 128 / in_seconds(prediction.outcome.result.total));
  EXPECT_DOUBLE_EQ(prediction.mfu,
                   prediction.tokens_per_second * flops_per_token(job.model, 128) / (4 * 100e12));

  job.measured[Operator::kOptimizer] = MeasuredTime{seconds(100)};
  const Prediction measured = predict(job.model, job.plan, cluster.topology, job.platform,
                                      Settings(), cluster.notes, job.measured);
  EXPECT_NEAR(in_seconds(measured.outcome.result.total), 100, 0.1);
}

}  // namespace
}  // namespace compat
