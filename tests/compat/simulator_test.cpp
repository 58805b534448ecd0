// What docs/extending.md and examples/library promise.

#include <astra/api.h>

#include <future>

#include "support.h"

namespace compat {
namespace {

std::vector<Phase> parameter_server(const Layout& layout) {
  Channel push;
  Channel pull;
  for (int member = 1; member < layout.group.size; ++member) {
    push.edges.push_back({.from = member, .to = 0, .share = 1});
    pull.edges.push_back({.from = 0, .to = member, .share = 1});
  }
  return {Phase{push}, Phase{pull}};
}

bool is_all_reduce(Collective collective, Bytes /*size*/, const GroupShape& /*group*/) {
  return collective == Collective::kAllReduce;
}

class QuarterRate final : public CongestionControl {
 public:
  QuarterRate(const CongestionSettings& constants, const FlowPath& idle)
      : CongestionControl(constants, idle) {
    set_rate(idle.line_rate / 4);
  }
  void on_ack(const Feedback& /*feedback*/) override {}
};

TEST(ReleasedSimulator, RunsAModel) {
  Simulator cluster = star(16);
  ModelJob job = cluster.load_model("llama3-8b");
  EXPECT_EQ(job.plan.gpus, 16);
  EXPECT_EQ(job.platform.stack.name, kDefaultStack);
  EXPECT_EQ(cluster.load_model("llama3-8b", "fsdp").plan.sharding, Sharding::kParameters);
  job.plan.global_batch = 16;
  job.plan.sequence = 2048;
  job.plan.sharding = Sharding::kOptimizer;
  job.plan.set_overlap(false);

  // Each of 8.03 billion parameters is reduce-scattered as 2 bytes, and gathered as 2.
  const Answer answer = cluster.run(job);
  EXPECT_NEAR(in_seconds(answer.result.summary()[Cause::kDp]), 8.03e9 * 4 * 15 / 16 / 50e9, 0.006);
  EXPECT_TRUE(answer.prediction.value().fits());
  EXPECT_EQ(JsonValue::parse({"summary", answer.summary_json})["gpus"].integer(0, 99), 16);
}

TEST(ReleasedSimulator, RunsFiles) {
  const ScratchFile topology("topo.json", R"({"fabric": "fat-tree", "gpu": "H100", "gpus": 8})");
  const ScratchFile workload("w.txt", "DATA\n1\nlayer -1 1000 NONE 0 2000 NONE 0 3000 NONE 0 0\n");
  Simulator cluster{.topology = Simulator::from_file(topology.path()).topology,
                    .settings = Settings(),
                    .notes = Notes()};
  const UserJob job = cluster.load_workload(workload.path());
  EXPECT_EQ(job.name, "w.txt");
  const Answer answer = cluster.run(job);
  const Answer expected{.result = {.ranks = 8}, .prediction = std::nullopt, .summary_json = ""};
  EXPECT_EQ(answer.result.ranks, expected.result.ranks);
  EXPECT_EQ(answer.prediction.has_value(), expected.prediction.has_value());
  EXPECT_EQ(answer.result.layers.at(0)[Pass::kWeightGradient].compute, microseconds(3));
}

TEST(ReleasedSimulator, CopiesRunInOtherThreads) {
  Simulator cluster = star(4);
  auto pair = std::async(std::launch::async, [copy = cluster]() mutable {
    return copy.run(Collective::kAllReduce, kMillisecondOfBytes, 2);
  });
  EXPECT_NEAR(in_milliseconds(cluster.run(Collective::kAllReduce, kMillisecondOfBytes)), 1.5, 0.01);
  EXPECT_NEAR(in_milliseconds(pair.get()), 1, 0.01);
}

TEST(ReleasedSimulator, TakesAnAlgorithm) {
  Simulator cluster = star(4);
  cluster.add_algorithm({"parameter-server", is_all_reduce, parameter_server});
  // Three buffers enter member 0's NIC, and then three leave it.
  for (const char* backend : {"analytical", "flow", "packet"}) {
    cluster.settings.backend = backend;
    const Time time = cluster.run(Collective::kAllReduce, kMillisecondOfBytes / 5);
    EXPECT_NEAR(in_milliseconds(time), 6 / 5.0, 0.012) << backend;
  }
}

TEST(ReleasedSimulator, TakesACongestionControl) {
  Simulator cluster = star(2);
  cluster.settings.backend = "packet";
  cluster.settings.recording.series_interval = microseconds(100);
  cluster.add_congestion_control("quarter", [](const auto& settings, const auto& path) {
    return std::make_unique<QuarterRate>(settings, path);
  });
  const std::vector<Flow> flows{{0, 1, mebibytes(12), Time()}};
  const Time at_line_rate = flows[0].size / gigabits_per_second(400);
  const NetworkLog log = cluster.run(flows);
  EXPECT_NEAR(log.flows.at(0).finish / at_line_rate, 4, 0.2);
  EXPECT_EQ(log.packets.value().delivered, flows[0].size);
  EXPECT_FALSE(log.series.empty());

  cluster.topology.roce.congestion.name = "none";
  EXPECT_NEAR(cluster.run(flows).flows.at(0).finish / at_line_rate, 1, 0.05);
}

TEST(ReleasedSimulator, ThrowsAndPrintsNothing) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  EXPECT_THROW(Simulator::from_text("{}"), InputError);
  Simulator cluster = star(2);
  EXPECT_THROW(cluster.load_model("no-such-model"), InputError);
  EXPECT_THROW(cluster.run(std::vector<Flow>{{0, 0, Bytes(1)}}), std::invalid_argument);
  EXPECT_THROW(cluster.run(Collective::kAllReduce, Bytes(1), 0), std::invalid_argument);
  EXPECT_THROW(cluster.add_algorithm({"ring", is_all_reduce, parameter_server}),
               std::invalid_argument);
  EXPECT_THROW(cluster.add_congestion_control("hpcc", make_dctcp), std::invalid_argument);
  ModelJob job = cluster.load_model("llama3-8b");
  job.plan.tp = 0;
  EXPECT_THROW(cluster.run(job), std::invalid_argument);

  cluster.settings.backend = "packet";
  cluster.topology.roce.error_rate = 1;
  EXPECT_THROW(cluster.run(Collective::kAllReduce, kibibytes(8)), RunError);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
}

}  // namespace
}  // namespace compat
