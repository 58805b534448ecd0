#include <numeric>

#include "tests/workload/training/trial.h"
#include "workload/training/layout.h"
#include "workload/training/lowering.h"

namespace astra::test {
namespace {

TEST(Layouts, MegatronsNotationUnrolls) {
  Model model = small_model(61);
  model.mtp_layers = 1;
  TrainingPlan plan{.gpus = 16, .pp = 16, .global_batch = 16};
  set_layout("Et*3|(tt|)*29,m|L", model, plan);
  std::vector<int> expected(32, 2);
  expected[0] = 3;
  expected[30] = expected[31] = 0;
  EXPECT_EQ(plan.layout, expected);
  EXPECT_EQ(plan.chunks, 2);
  const Stages stages(model, plan);
  EXPECT_EQ(stages.chunk(14, 1), (Chunk{{LayerKind::kDensePrediction, 1}}));
  EXPECT_EQ(stages.chunk(15, 1), (Chunk{{LayerKind::kHead, 1}}));

  // As a script has it, with its bars and brackets escaped.
  set_layout(R"("Et*4\|\(t*4\|\)*14tmL")", model, plan);
  expected.assign(16, 4);
  expected.back() = 1;
  EXPECT_EQ(plan.layout, expected);
}

TEST(Layouts, ABadOneSaysWhatIsWrong) {
  const auto refused = [](std::string_view text) {
    return refusal([&] {
      TrainingPlan plan{.gpus = 2, .pp = 2, .global_batch = 2};
      set_layout(text, small_model(4), plan);
      check_plan(small_model(4), plan);
    });
  };
  EXPECT_THAT(refused("Ett|txL"), HasSubstr("unknown symbol at place 6"));
  EXPECT_THAT(refused("tt|ttL"), HasSubstr("start with its only E"));
  EXPECT_THAT(refused("E(tt|*2L"), HasSubstr("( without its )"));
  EXPECT_THAT(refused("Et*|tL"), HasSubstr("x*N"));
  EXPECT_THAT(refused("E((t*999)*999)*999L"), HasSubstr("too long"));
  EXPECT_THAT(refused("Ett|tL"), HasSubstr("has 3 layers (t)"));
  EXPECT_THAT(refused("Et|t|ttL"), HasSubstr("has 3 stages, but PP 2"));
}

TEST(Layouts, TheMiddleRanksShareWhatTheEndsLeave) {
  TrainingPlan plan{.gpus = 4, .pp = 4, .chunks = 2, .global_batch = 4};
  plan.first_stage_layers = 3;
  plan.last_stage_layers = 1;
  EXPECT_EQ(layers_by_virtual_stage(small_model(16), plan), (std::vector{1, 3, 3, 1, 2, 3, 3, 0}));
  EXPECT_THAT(refusal([&] { check_plan(small_model(7), plan); }), HasSubstr("other 4 chunks"));
}

TEST(Layouts, TheLastStageIsSparedWhatItsLossIsWorth) {
  Model model = small_model(61);
  const TrainingPlan plan{.gpus = 16, .pp = 16};
  const auto ends = [&] {
    const std::vector<int> layers = layers_by_virtual_stage(model, plan);
    return std::pair{layers.front(), layers.back()};
  };
  // Three layers are lacking, and a layer has the weights of 12 x hidden rows of the head.
  model.vocab = 18 * kHidden;
  EXPECT_EQ(ends(), std::pair(4 - 1, 4 - 2));
  model.mtp_layers = 1;
  EXPECT_EQ(ends(), std::pair(4, 4 - 3));
}

TEST(Layouts, EveryUsualCutHasEachLayerOnce) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    Model model = small_model(dice.between(1, 70));
    model.vocab = dice.among({100, 30000, 300000});
    TrainingPlan plan{.embedding_slot = dice.among({true, false}),
                      .loss_slot = dice.among({true, false})};
    plan.pp = dice.between(1, plan.slots(model.layers));
    const std::vector<int> layers = layers_by_virtual_stage(model, plan);
    EXPECT_EQ(std::reduce(layers.begin(), layers.end()), model.layers) << seed;
    EXPECT_GE(std::ranges::min(layers), 0) << seed;
    EXPECT_LE(std::ranges::max(layers), divide_up(plan.slots(model.layers), plan.pp)) << seed;
  }
}

/// Expert layers over two nodes, with a host that costs nothing.
struct PairTrial : Trial {
  PairTrial() {
    model.experts = {.count = 16, .top_k = 4, .ffn = 2048};
    plan.ep = 16;
    plan.global_batch = 512;
    platform.stack.launch_us = platform.stack.module_us = platform.stack.overlap_slowdown = 0;
  }
};

TEST(ExpertOverlap, APairRunsInMegatronsOrder) {
  PairTrial trial;
  trial.plan.overlap_ep = true;
  const Training training = trial.training();
  const Program program = lower(training, ModelWork(training), Stages(trial.model, trial.plan));
  const auto is_background = [](const Op& op) {
    const auto* transfer = std::get_if<Communicate>(&op);
    return transfer != nullptr && transfer->background;
  };
  const auto pair = std::ranges::find_if(program.blocks, [&](const Block& block) {
    return std::ranges::any_of(block, is_background);
  });
  ASSERT_NE(pair, program.blocks.end());

  std::vector<std::string> order;
  const auto name = [](const Label& label) {
    return fmt::format("{} {}", kOperators[label.layer].name, "FBW"[static_cast<int>(label.pass)]);
  };
  for (const Op& op : *pair) {
    const auto* compute = std::get_if<Compute>(&op);
    if (const auto* transfer = std::get_if<Communicate>(&op)) {
      order.push_back("send " + name(transfer->label));
    } else if (const auto* await = std::get_if<Await>(&op)) {
      if (await->communicator != static_cast<int>(Axis::kEp)) continue;
      order.push_back(fmt::format("await {}", await->later));
    } else if (compute->label.layer == static_cast<int>(Operator::kQkv) ||
               compute->label.layer == static_cast<int>(Operator::kExpertUp)) {
      order.push_back(name(compute->label));
    }
  }
  EXPECT_EQ(order, (std::vector<std::string>{"send combine B", "qkv F", "send router F", "await 1",
                                             "expert_up B", "send router B", "expert_up W",
                                             "await 1", "expert_up F", "send combine F", "await 1",
                                             "qkv B", "qkv W", "await 0"}));
}

TEST(ExpertOverlap, ItHidesTrafficForOneMoreLayerOfMemory) {
  for (const auto& [pp, chunks] : {std::pair{1, 1}, {2, 2}}) {
    PairTrial trial;
    trial.plan.pp = pp;
    trial.plan.chunks = chunks;
    const Prediction plain = trial.run();
    trial.plan.overlap_ep = true;
    const Prediction paired = trial.run();
    EXPECT_LT(paired.outcome.result.total, plain.outcome.result.total);
    EXPECT_LT(exposed(paired, Cause::kEp), exposed(plain, Cause::kEp));
    for (const char* layer : {"router", "expert_up", "logits"}) {
      if (pp > 1) break;
      EXPECT_EQ(sum_of(paired, layer).size, sum_of(plain, layer).size);
      EXPECT_EQ(sum_of(paired, layer).compute, sum_of(plain, layer).compute);
    }
    EXPECT_EQ(paired.memory[0].activations - plain.memory[0].activations,
              ModelWork(trial.training())[LayerKind::kExpertLayer].kept);
  }
}

TEST(ExpertOverlap, DualPipeVHoldsTheWeightsOnceAndTheLossOnTheFirstStage) {
  PairTrial trial;
  trial.plan.pp = 2;
  const Prediction plain = trial.run();
  trial.plan.schedule = dual_pipe_v;
  const Prediction folded = trial.run();
  EXPECT_EQ(folded.memory[0].weights + folded.memory[1].weights,
            plain.memory[0].weights + plain.memory[1].weights);
  EXPECT_EQ(Stages(trial.model, trial.plan).chunk(0, 1).back().kind, LayerKind::kHead);
  EXPECT_LT(exposed(folded, Cause::kEp), exposed(plain, Cause::kEp));
}

// Its report gives the plan, and says that the activation's input is kept in FP8.
TEST(ExpertOverlap, DeepSeeksOwnPlanFits) {
  const Scratch scratch;
  const std::string cluster =
      scratch.write("topo.json", R"({"fabric": "rail-optimized", "gpu": "H800", "gpus": 2048})");
  const CommandResult result = simai(scratch, {"-m",
                                               "deepseek-v3",
                                               "-n",
                                               cluster,
                                               "--pp",
                                               "16",
                                               "--ep",
                                               "64",
                                               "--schedule",
                                               "dualpipe",
                                               "--global-batch",
                                               "4096",
                                               "--seq",
                                               "4096",
                                               "--precision",
                                               "fp8-block",
                                               "--stack",
                                               "megatron-core",
                                               "--fp8-expert-gates",
                                               "on",
                                               "--mtp-layers",
                                               "1",
                                               "--recompute-modules",
                                               "layernorm,mla_up_proj,moe_act",
                                               "--backend",
                                               "analytical"});
  EXPECT_THAT(result.out, HasSubstr("It fits")) << result.err;
}

TEST(Host, ALayerTakesTheLongerOfItsLaunchesAndItsKernels) {
  Trial trial;
  trial.plan = {.gpus = 1, .sequence = kSequence};
  trial.platform.stack.launch_us = 1e5;
  const Training training = trial.training();
  const ModelWork work(training);
  const Chunk all = Stages(trial.model, trial.plan).all_of(0);
  Time launches;
  for (const auto [kind, count] : all) {
    for (const Action& action : work[kind].forward) launches += action.launch * count;
    for (const Action& action : work[kind].backward) launches += action.launch * count;
  }
  const Prediction prediction = trial.run();
  EXPECT_EQ(prediction.outcome.result.total, launches + sum_of(prediction, "optimizer").compute);
}

}  // namespace
}  // namespace astra::test
