#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/workload/training/trial.h"
#include "workload/training/lowering.h"
#include "workload/training/plan_check.h"

namespace astra::test {
namespace {

/// Any mix of the plan's features, made legal.
Trial random_trial(unsigned seed) {
  Dice dice(seed);
  Trial trial;
  trial.model.layers = dice.between(5, 12);
  trial.model.tied_embeddings = dice.among({true, false});
  if (dice.among({true, false})) {
    trial.model.experts = {8, 2, 512, dice.among({0, 512}), dice.between(0, 2), dice.between(1, 2)};
  }
  TrainingPlan& plan = trial.plan;
  plan.tp = dice.among({1, 2, 4, 8});
  plan.pp = dice.among({1, 2, 4});
  plan.cp = dice.among({1, 1, 2});
  plan.ep = dice.among({1, 2, 8});
  plan.schedule =
      dice.among<Schedule>({nullptr, nullptr, gpipe, zero_bubble, dual_pipe, dual_pipe_v});
  plan.chunks = plan.schedule == nullptr ? dice.between(1, 3) : 1;
  plan.embedding_slot = dice.among({true, false});
  plan.loss_slot = dice.among({true, false});
  plan.sharding = static_cast<Sharding>(dice.between(0, 4));
  plan.precision = static_cast<Precision>(dice.between(0, 2));
  plan.recompute = parse_recompute(dice.among({"none", "selective", "full", "norm,mlp"}));
  plan.context_exchange = static_cast<ContextExchange>(dice.between(0, 1));
  plan.sequence_parallel = dice.among({true, false});
  plan.fused_attention = dice.among({true, false});
  plan.set_overlap(dice.among({true, false}));
  plan.overlap_ep = dice.among({true, false});
  plan.optimizer = dice.among({Optimizer::kAdam, Optimizer::kMuon});
  plan.offloaded_optimizer = dice.among({0.0, 0.5});
  plan.offloaded_layers = dice.among({0, 0, 3});
  if (dice.among({true, false})) plan.shard_group = dice.among({2, 4});
  plan = nearest_legal(trial.model, plan);
  return trial;
}

TEST(Training, FlopsFollowTheUsualCount) {
  const double layer = 12.0 * kHidden * kHidden;
  const double causal_attention = 1.0 * kSequence * kHidden;
  const double expected = 6 * (8 * (layer + causal_attention) + 8192.0 * kHidden);
  EXPECT_NEAR(flops_per_token(small_model(), kSequence) / expected, 1, 1e-3);
}

// Korthikanti et al. (2022), table 2.
TEST(Training, ALayerKeepsTheActivationsOfThePublishedFormulas) {
  Trial trial;
  trial.plan.tp = 4;
  trial.plan.fused_attention = false;
  const auto kept = [&] {
    return ModelWork(trial.training())[LayerKind::kDenseLayer].kept.real() / (kSequence * kHidden);
  };
  const double scores = 5.0 * 16 * kSequence / kHidden;
  EXPECT_DOUBLE_EQ(kept(), 10 + (24 + scores) / 4);
  trial.plan.sequence_parallel = true;
  EXPECT_DOUBLE_EQ(kept(), (34 + scores) / 4);
  trial.plan.recompute = Recompute::selective();
  EXPECT_DOUBLE_EQ(kept(), 34.0 / 4);
  trial.plan.sequence_parallel = false;
  trial.plan.recompute = Recompute::full();
  EXPECT_DOUBLE_EQ(kept(), 2);
}

TEST(Training, EachLevelOfShardingDividesOneMorePart) {
  Trial trial;
  const double weights = 8 * (12.0 * kHidden + 2) * kHidden + 2 * 8192.0 * kHidden;
  const auto bytes_each = [&](Sharding sharding) {
    trial.plan.sharding = sharding;
    const StageMemory memory = trial.run().memory[0];
    return (memory.weights + memory.gradients + memory.optimizer).real() / weights;
  };
  EXPECT_NEAR(bytes_each(Sharding::kNone), 2 + 4 + 12, 1e-6);
  EXPECT_NEAR(bytes_each(Sharding::kOptimizer), 2 + 4 + 12.0 / 32, 1e-6);
  EXPECT_NEAR(bytes_each(Sharding::kGradients), 2 + 16.0 / 32, 1e-6);
  EXPECT_NEAR(bytes_each(Sharding::kParameters), 16.0 / 32, 1e-6);

  // Fully sharded, both passes of both micro-batches gather every weight, in two bytes, but the
  // embedding and the head stay for the backward pass.
  const Prediction sharded = trial.run();
  EXPECT_NEAR(sum_of(sharded, "parameters").size.real() / (2 * weights - 2 * 8192.0 * kHidden),
              2 * 2, 1e-6);
  EXPECT_NEAR(sum_of(sharded, "gradients").size.real() / weights, 2 * 4, 1e-6);
}

TEST(Training, TpAndEpMoveTheBytesOfTheirTokens) {
  Trial trial;
  trial.plan.tp = 4;
  const double state = 2.0 * kSequence * kHidden;
  const int passes = 8 * 8;  // Layers, times the micro-batches of one of 8 replicas.
  EXPECT_EQ(sum_of(trial.run(), "mlp_down").size.real(), passes * state);

  trial.plan.tp = 1;
  trial.plan.ep = 8;
  trial.model.experts = {.count = 8, .top_k = 2, .ffn = 512};
  // Out in the forward pass and back in the backward, for two micro-batches.
  EXPECT_EQ(sum_of(trial.run(), "router").size.real(), 8 * 2 * 2 * (2 * state));
}

TEST(Training, UnevenLayersSpareTheEnds) {
  const auto layers = [](int count, bool slots) {
    const TrainingPlan plan{.gpus = 4, .pp = 4, .embedding_slot = slots, .loss_slot = slots};
    const Stages stages(small_model(count), plan);
    return std::vector{stages.layers(0), stages.layers(1), stages.layers(2), stages.layers(3)};
  };
  EXPECT_EQ(layers(10, false), (std::vector{2, 3, 3, 2}));
  EXPECT_EQ(layers(11, false), (std::vector{3, 3, 3, 2}));
  EXPECT_EQ(layers(14, true), (std::vector{3, 4, 4, 3}));
  EXPECT_EQ(layers(2, true), (std::vector{0, 1, 1, 0}));
}

TEST(Training, EachOverlapHidesItsOwnTraffic) {
  Trial trial;
  trial.plan = {.gpus = 32, .tp = 4, .cp = 2, .sequence = 8 * kSequence, .global_batch = 8};
  trial.plan.sharding = Sharding::kOptimizer;
  trial.plan.sequence_parallel = true;
  trial.model.layers = 64;
  trial.platform.stack.launch_us = trial.platform.stack.module_us = 0;
  const Prediction blocking = trial.run();
  for (const auto& [flag, cause] : {std::pair{&TrainingPlan::overlap_tp, Cause::kTp},
                                    {&TrainingPlan::overlap_cp, Cause::kCp},
                                    {&TrainingPlan::overlap_gradients, Cause::kDp},
                                    {&TrainingPlan::prefetch_parameters, Cause::kDp}}) {
    SCOPED_TRACE(static_cast<int>(cause));
    trial.plan.set_overlap(false);
    trial.plan.*flag = true;
    const Prediction overlapped = trial.run();
    EXPECT_LT(exposed(overlapped, cause) / exposed(blocking, cause), 0.85);
    EXPECT_GT(exposed(overlapped, Cause::kCompute), exposed(blocking, Cause::kCompute));
    EXPECT_LT(overlapped.outcome.result.total, blocking.outcome.result.total);
  }
}

TEST(Training, DualPipeHidesExpertTrafficAndHoldsTheWeightsTwice) {
  Trial trial;
  trial.model.experts = {.count = 16, .top_k = 4, .ffn = 2048};
  trial.plan.pp = 2;
  trial.plan.ep = 16;
  trial.plan.global_batch = 512;
  const Prediction plain = trial.run();
  trial.plan.schedule = dual_pipe;
  const Prediction dual = trial.run();
  EXPECT_LT(exposed(dual, Cause::kEp) / exposed(plain, Cause::kEp), 0.5);
  EXPECT_EQ(dual.memory[0].weights, plain.memory[0].weights + plain.memory[1].weights);
}

TEST(Training, AMeasuredTimeReplacesTheModels) {
  Trial trial;
  trial.measured[Operator::kMlpUp] = {milliseconds(3), milliseconds(5)};
  EXPECT_NEAR(sum_of(trial.run(), "mlp_up").compute / milliseconds(8 * 2 * (3 + 5)), 1, 1e-9);
  trial.plan.recompute = Recompute::full();
  EXPECT_NEAR(sum_of(trial.run(), "mlp_up").compute / milliseconds(8 * 2 * (3 + 3 + 5)), 1, 1e-9);
}

Block own_gpipe(const Pipeline& pipeline, int stage, Program& program) {
  return gpipe(pipeline, stage, program);
}

TEST(Training, AScheduleOutsideTheTableTakesAnyShapeWithOneChunk) {
  TrainingPlan plan{.gpus = 4, .pp = 4, .global_batch = 9, .schedule = own_gpipe};
  EXPECT_TRUE(is_legal(small_model(), plan));
  // As if interleaved: two micro-batches for each later stage, and one more.
  EXPECT_EQ(in_flight(plan, 0, 0), 2 * 3 + 1);
  plan.chunks = 2;
  EXPECT_FALSE(is_legal(small_model(), plan));
}

TEST(Training, AnyPlanRunsAlikeWithAndWithoutShortcuts) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const Trial trial = random_trial(seed);
    const Stages stages(trial.model, trial.plan);
    int layers = 0;
    for (int stage = 0; stage < trial.plan.pp; ++stage) layers += stages.layers(stage);
    EXPECT_EQ(layers, trial.model.layers * (trial.plan.schedule == dual_pipe ? 2 : 1));

    const Result quick = trial.run().outcome.result;
    for (const StageResult& stage : quick.stages) EXPECT_EQ(stage.ledger.total(), quick.total);
    Settings exact = ideal("analytical");
    exact.exact = true;
    EXPECT_NEAR(trial.run(exact).outcome.result.total / quick.total, 1, 1e-6);
  }
}

TEST(Training, FlowAgreesWithAnalyticalWhereNothingContends) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    Trial trial = random_trial(seed);
    trial.plan.set_overlap(false);
    trial.plan.schedule = nullptr;
    trial.plan.sharding = std::min(trial.plan.sharding, Sharding::kOptimizer);
    EXPECT_NEAR(trial.run(ideal("flow")).outcome.result.total / trial.run().outcome.result.total, 1,
                0.02)
        << seed;
  }
}

TEST(Training, APlanThatCannotRunSaysWhyAndOffersTheNearest) {
  const auto refused = [](TrainingPlan plan) {
    return refusal([&] { check_plan(small_model(), plan); });
  };
  EXPECT_THAT(refused({.gpus = 24, .tp = 3, .global_batch = 48}),
              HasSubstr("TP 3 does not divide the model's 16 heads; the nearest plan that can run "
                        "has --tp 4"));
  EXPECT_THAT(refused({.gpus = 8, .global_batch = 63}),
              testing::AllOf(HasSubstr("global batch of 63"), HasSubstr("--global-batch 64")));
  EXPECT_THAT(refused({.gpus = 16, .pp = 16, .global_batch = 16}),
              testing::AllOf(HasSubstr("more stages than the model's 8"), HasSubstr("--pp 8")));
  EXPECT_THAT(refused({.gpus = 8, .ep = 2, .global_batch = 8}),
              testing::AllOf(HasSubstr("no experts"), HasSubstr("--ep 1")));
}

TEST(Training, TheCommandTimesAPlanThatDoesNotFitAndSaysByHowMuch) {
  const Scratch scratch;
  const std::string cluster =
      scratch.write("topo.json", R"({"fabric": "rail-optimized", "gpu": "H100", "gpus": 16})");
  const CommandResult result =
      simai(scratch, {"-m", "llama3-70b", "-n", cluster, "--tp", "8", "--global-batch", "4",
                      "--seq", "4096", "--tokens", "2B", "--json"});
  ASSERT_EQ(result.status, 0) << result.err;
  const auto summary = nlohmann::json::parse(result.out);
  const double over =
      summary["memory"]["peak_gib"].get<double>() - summary["memory"]["usable_gib"].get<double>();
  EXPECT_THAT(result.err, HasSubstr(fmt::format("{:.1f} more than", over)));
  const double iterations = 2e9 / (4 * 4096);
  EXPECT_NEAR(summary["throughput"]["days"].get<double>(),
              iterations * summary["total_us"].get<double>() / 86400e6, 1e-6);
  const std::string workload = SIMAI_SOURCE_DIR "/examples/gpt13b.txt";
  EXPECT_THAT(simai(scratch, {"-w", workload, "-n", cluster, "--tp", "8"}).err,
              HasSubstr("--tp has no effect with -w"));
}

}  // namespace
}  // namespace astra::test
