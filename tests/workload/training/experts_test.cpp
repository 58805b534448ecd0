#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "astra/job/model_job.h"
#include "tests/support.h"
#include "workload/training/experts/dispatcher.h"
#include "workload/training/experts/routing.h"

namespace astra::test {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;

/// Two servers train four layers of 32 experts, of which a token visits four.
struct MoeTrial {
  static constexpr double kTokens = 4096;
  static constexpr double kState = 2 * kTokens * 2048;

  Model model{.name = "moe",
              .layers = 4,
              .hidden = 2048,
              .ffn = 8192,
              .gated = true,
              .vocab = 8192,
              .attention = {.heads = 16, .kv_heads = 16, .head_dim = 128, .value_dim = 128},
              .experts = Experts{.count = 32, .top_k = 4, .ffn = 1024}};
  TrainingPlan plan{.gpus = 16, .ep = 16, .sequence = 4096, .global_batch = 16};
  Topology cluster = plain_cluster("rail-optimized", 16, R"(, "routing": "spray")");
  Platform platform = platform_for(cluster.gpu, "megatron-core", "ideal");
  OperatorTimes measured;

  void route(ExpertRouting routing) {
    plan.routing = std::make_shared<const ExpertRouting>(std::move(routing));
  }
  ExpertLoads loads() const { return expert_loads(model.experts.value(), plan); }
  LayerWork layer() const {
    const Training training{model,          plan,          platform.accelerator,
                            platform.stack, cluster.shape, measured};
    return ModelWork(training)[LayerKind::kExpertLayer];
  }
  Result run(const Settings& settings = ideal("analytical")) const {
    Notes notes;
    return predict(model, plan, cluster, platform, settings, notes).outcome.result;
  }
};

std::vector<double> expert_transfer_sizes(const Actions& actions) {
  std::vector<double> sizes;
  for (const Action& action : actions) {
    if (action.transfer && action.transfer->axis == Axis::kEp) {
      sizes.push_back(action.transfer->size.real() / MoeTrial::kState);
    }
  }
  return sizes;
}

bool waits_for_counts(const LayerWork& layer) {
  return std::ranges::any_of(layer.forward, [](const Action& action) {
    return action.op == Operator::kRouter && !action.stall.is_zero();
  });
}

TEST(Dispatchers, SendWhatTheirKindSends) {
  MoeTrial trial;
  EXPECT_THAT(expert_transfer_sizes(trial.layer().forward), ElementsAre(4, 4));
  trial.plan.dispatcher = Dispatcher::kAllGather;
  EXPECT_THAT(expert_transfer_sizes(trial.layer().forward), ElementsAre(16, 16));
  trial.plan.dispatcher = Dispatcher::kDeepEp;
  trial.plan.fp8_dispatch = true;
  // A byte an element and a 4-byte scale for each 128. The combine's gradient is a dispatch too.
  const double in_fp8 = 4 * (1 + 4.0 / 128) / 2;
  EXPECT_THAT(expert_transfer_sizes(trial.layer().forward), ElementsAre(in_fp8, 4));
  EXPECT_THAT(expert_transfer_sizes(trial.layer().backward), ElementsAre(in_fp8, 4));
}

TEST(Dispatchers, DeepEpCrossesOnceToANode) {
  MoeTrial trial;
  const Time nccl = trial.run().summary()[Cause::kEp];
  trial.plan.dispatcher = Dispatcher::kDeepEp;
  // Two of a token's four copies leave its server. It has one there unless all four stay at home.
  const double all_at_home = 16.0 / 32 * 15 / 31 * 14 / 30 * 13 / 29;
  EXPECT_NEAR(trial.run().summary()[Cause::kEp] / nccl, (1 - all_at_home) / 2, 1e-6);
  trial.model.experts->groups = 2;
  EXPECT_NEAR(trial.run().summary()[Cause::kEp] / nccl, 0.5 / 2, 1e-6);
}

TEST(Dispatchers, TheHostWaitsUnlessShapesAreFixed) {
  for (const DispatcherTraits& row : kDispatchers) {
    MoeTrial trial;
    trial.plan.dispatcher = row.value;
    EXPECT_TRUE(waits_for_counts(trial.layer())) << row.name;
    trial.route({.capacity = 1, .padded = true});
    EXPECT_EQ(waits_for_counts(trial.layer()), !row.can_pad) << row.name;
    trial.plan.graphs.iteration = true;
    EXPECT_FALSE(waits_for_counts(trial.layer())) << row.name;
  }
}

TEST(Routing, MemoryIsTheBusiestRanks) {
  MoeTrial trial;
  const Bytes balanced = trial.layer().kept;
  trial.plan.expert_skew = 3;
  // Each copy of a token leaves its input, both halves of the gate, and the activation.
  const double mean = MoeTrial::kTokens * 4 * 2 * (2048 + 3 * 1024);
  EXPECT_EQ((trial.layer().kept - balanced).real(), 2 * mean);
  trial.plan.expert_skew = 1;
  trial.plan.fp8_expert_gates = true;
  EXPECT_EQ((balanced - trial.layer().kept).real(),
            MoeTrial::kTokens * 4 * 2 * 1024 * (1 - 4.0 / 128));
}

TEST(Routing, HotRanksComputeLongerAndTheOthersWait) {
  for (const DispatcherTraits& row : kDispatchers) {
    MoeTrial trial;
    trial.plan.dispatcher = row.value;
    const Result balanced = trial.run();
    trial.plan.expert_skew = 4;
    Settings exact = ideal("flow");
    exact.exact = true;
    const Result skewed = trial.run(exact);
    ASSERT_EQ(skewed.classes.size(), 16) << row.name;
    const Ledger& hot = skewed.classes[0];
    const Ledger& cold = skewed.classes[1];
    EXPECT_GT(hot[Cause::kCompute], balanced.summary()[Cause::kCompute]) << row.name;
    EXPECT_LT(cold[Cause::kCompute], balanced.summary()[Cause::kCompute]) << row.name;
    EXPECT_GT(cold.peer_wait(), hot.peer_wait()) << row.name;
    for (const char* backend : {"analytical", "flow"}) {
      EXPECT_NEAR(trial.run(ideal(backend)).total / skewed.total, 1, 1e-3) << row.name;
    }
  }
}

TEST(Routing, DrawsKeepTheTokensAndFollowTheSeed) {
  const Model model = MoeTrial().model;
  for (const double spread : {0.2, 1.0, 10.0}) {
    const ExpertRouting routing = drawn_routing(model, spread, 7);
    ASSERT_EQ(routing.layers.size(), 4);
    for (const std::vector<double>& loads : routing.layers) {
      EXPECT_NEAR(std::accumulate(loads.begin(), loads.end(), 0.0), 32, 1e-9);
      EXPECT_LE(std::ranges::max(loads), 32.0 / 4);
    }
    EXPECT_EQ(routing.layers, drawn_routing(model, spread, 7).layers);
    EXPECT_NE(routing.layers, drawn_routing(model, spread, 8).layers);
  }
}

TEST(Routing, ACapacityDropsOrPads) {
  MoeTrial trial;
  trial.plan.ep = 4;
  trial.plan.expert_skew = 2.5;
  trial.route({.capacity = 1.5});
  // Loads of 2.5, 0.5, 0.5 and 0.5 lose 1 in 4.
  EXPECT_DOUBLE_EQ(trial.loads().mean, 0.75);
  EXPECT_DOUBLE_EQ(trial.loads().busiest() * trial.loads().mean, 1.5);
  trial.route({.capacity = 1.5, .padded = true});
  EXPECT_EQ(trial.loads().busiest(), 1);
  EXPECT_THAT(expert_transfer_sizes(trial.layer().forward), ElementsAre(6, 6));
}

ExpertRouting table_of_two_experts(const std::string& text) {
  Notes notes;
  return read_routing({"t.csv", text}, {.count = 2}, notes);
}

TEST(Routing, LayersArePooledByOrder) {
  TrainingPlan plan{.gpus = 2, .ep = 2};
  plan.routing = std::make_shared<const ExpertRouting>(
      table_of_two_experts("layer,expert,tokens\n3,0,60\n3,1,40\n4,0,2\n4,1,5\n4,1,3\n"));
  // The busiest has 1.2 in one layer and 1.6 in the other, where it is rank 1.
  EXPECT_THAT(expert_loads({.count = 2}, plan).ranks, ElementsAre(DoubleEq(0.6), DoubleEq(1.4)));
  // Its memory holds both layers, unless each is a stage.
  EXPECT_DOUBLE_EQ(expert_loads({.count = 2}, plan).fullest, (0.8 + 1.6) / 2);
  plan.pp = 2;
  EXPECT_DOUBLE_EQ(expert_loads({.count = 2}, plan).fullest, 1.6);
}

TEST(Routing, ABadTableIsRefusedAtItsLine) {
  const auto refused = [](const std::string& text) {
    return refusal([&] { table_of_two_experts(text); });
  };
  EXPECT_THAT(refused("expert,tokens\n1,5\n2,5\n"),
              HasSubstr("t.csv:3: the model has no expert 2"));
  EXPECT_THAT(refused("expert,tokens\n0,\n"), HasSubstr("t.csv:2: this row has no tokens"));
  EXPECT_THAT(refused("expert,tokens\n0,0\n1,0\n"), HasSubstr("t.csv:2: no expert"));
  EXPECT_THAT(refused("expert,count\n0,1\n"), HasSubstr("t.csv:1: a table of routing needs"));
}

TEST(ExpertFlags, ReachTheReportsAndMegatron) {
  const Scratch scratch;
  const std::string cluster =
      scratch.write("topo.json", R"({"fabric": "rail-optimized", "gpu": "H100", "gpus": 16})");
  const auto command = [&](std::vector<std::string> words) {
    words.insert(words.end(), {"-m", "qwen3-30b-a3b", "-n", cluster, "--global-batch", "16",
                               "--seq", "2048", "--ep", "16"});
    return simai(scratch, std::move(words));
  };
  EXPECT_THAT(command({}).out, HasSubstr("dispatched by alltoall; routing balanced"));

  const auto experts = [&](const std::string& seed) {
    return nlohmann::json::parse(
        command({"--json", "--dispatcher", "hybridep", "--expert-spread", "0.5", "--seed", seed})
            .out)["experts"];
  };
  EXPECT_EQ(experts("1")["dispatch_sms"], 8);
  EXPECT_NE(experts("1")["busiest_rank"], experts("2")["busiest_rank"]);

  EXPECT_THAT(command({"sweep", "--tp", "1", "--pp", "1", "--dispatcher", "deepep",
                       "--capacity-factor", "2"})
                  .out,
              testing::AllOf(HasSubstr("--moe-flex-dispatcher-backend deepep"),
                             HasSubstr("--moe-expert-capacity-factor 2")));
  EXPECT_THAT(command({"gen", "--dispatcher", "deepep"}).err, HasSubstr("has no deepep"));
  EXPECT_EQ(command({"--dispatch-sms", "8"}).status, 2);
  EXPECT_EQ(command({"--pad-to-capacity"}).status, 2);
}

}  // namespace
}  // namespace astra::test
