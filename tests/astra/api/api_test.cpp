#include "astra/api.h"

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "astra/tools/run/traces/traces.h"
#include "network/faults/faults.h"
#include "system/result/record.h"
#include "tests/support.h"

namespace astra::test {
namespace {

constexpr const char* kApiWorkload = SIMAI_SOURCE_DIR "/examples/gpt13b.txt";
constexpr const char* kApiTopology = SIMAI_SOURCE_DIR "/examples/topo.json";

Simulator four_single_gpu_servers() {
  return {plain_cluster("fat-tree", 4, R"(, "gpus_per_node": 1)"), ideal()};
}

AddedAlgorithm always_laid_out_as(const std::vector<Phase>& phases) {
  return {"mine", [](auto&&...) { return true; }, [phases](const Layout&) { return phases; }};
}

std::string misuse_in(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "no error";
}

/// Keeps to a share of the line's rate from its first packet.
class FixedShare final : public CongestionControl {
 public:
  FixedShare(const CongestionSettings& settings, const FlowPath& path, double share)
      : CongestionControl(settings, path) {
    set_rate(share * path.line_rate);
  }
  void on_ack(const Feedback& /*feedback*/) override {}
};

CongestionFactory at_share(double share) {
  return [share](const CongestionSettings& settings, const FlowPath& path) {
    return std::make_unique<FixedShare>(settings, path, share);
  };
}

TEST(Api, GivesWhatTheCommandLineGives) {
  const Scratch scratch;
  const auto total_of = [&](std::vector<std::string> words) {
    words.insert(words.end(), {"-n", kApiTopology, "--json"});
    return nlohmann::json::parse(simai(scratch, words).out)["total_us"].get<double>();
  };
  Simulator cluster = Simulator::from_file(kApiTopology);
  const Answer text = cluster.run(cluster.load_workload(kApiWorkload));
  EXPECT_EQ(in_microseconds(text.result.total), total_of({"-w", kApiWorkload}));
  EXPECT_EQ(nlohmann::json::parse(text.summary_json)["total_us"], total_of({"-w", kApiWorkload}));
  EXPECT_FALSE(text.prediction);

  ModelJob job = cluster.load_model("llama3-8b");
  job.plan.tp = 2;
  job.plan.global_batch = 64;
  job.plan.sequence = 4096;
  const Answer model = cluster.run(job);
  const std::vector<std::string> plan{"-m",    "llama3-8b", "--tp",           "2",
                                      "--seq", "4096",      "--global-batch", "64"};
  EXPECT_EQ(in_microseconds(model.result.total), total_of(plan));
  EXPECT_DOUBLE_EQ(model.prediction.value().tokens_per_second,
                   64 * 4096 / in_seconds(model.result.total));

  total_of({"-w", kApiWorkload, "--export-chakra"});
  EXPECT_EQ(
      in_microseconds(cluster.run(cluster.load_workload(scratch.path("out/chakra"))).result.total),
      total_of({"-w", scratch.path("out/chakra")}));
}

TEST(Api, AModelStartsWithTheCommandLinesSequence) {
  const Scratch scratch;
  Simulator cluster = Simulator::from_file(kApiTopology);
  for (const char* model : {"llama3-8b", "llama2-7b", "gpt3-13b"}) {
    const CommandResult run = simai(scratch, {"-m", model, "-n", kApiTopology, "--global-batch",
                                              "128", "--backend", "analytical"});
    EXPECT_THAT(run.out,
                HasSubstr("a sequence is taken to be " +
                          std::to_string(cluster.load_model(model).plan.sequence) + " tokens"));
  }
}

TEST(Api, FlowsMeetTheFaults) {
  Simulator cluster = four_single_gpu_servers();
  Faults faults;
  faults.fabric.push_back(
      {FabricPart::kNic, {.gpus = {0}}, {.ailment = LinkFaultKind::kDegraded, .rate_share = 0.25}});
  cluster.settings.faults = std::make_shared<const Faults>(faults);
  const NetworkLog log =
      cluster.run(std::vector<Flow>{{0, 1, mebibytes(64)}, {2, 3, mebibytes(64)}});
  EXPECT_NEAR(log.flows[0].slowdown(), 1 / 0.25, 1e-6);
  EXPECT_NEAR(log.flows[1].slowdown(), 1, 1e-6);
}

TEST(Api, RefusesWhatCannotRun) {
  Simulator cluster = four_single_gpu_servers();
  EXPECT_THAT(refusal([] { Simulator::from_text(R"({"fabric": "moebius"})"); }),
              HasSubstr("topology:1"));
  EXPECT_THAT(refusal([&] { cluster.run(Collective::kAllReduce, Bytes(8), 5); }),
              HasSubstr("the topology has 4"));
  EXPECT_THAT(misuse_in([&] {
                cluster.run(std::vector<Flow>{{0, 1, Bytes(1)}, {0, 4, Bytes(1)}});
              }),
              HasSubstr("flow 1 needs"));
  ModelJob job = cluster.load_model("llama3-8b");
  job.plan.tp = 0;
  EXPECT_THAT(misuse_in([&] { cluster.run(job); }), HasSubstr("1 or more"));
  EXPECT_THAT(misuse_in([&] { cluster.add_algorithm({"bare"}); }), HasSubstr("lay_out"));
  EXPECT_THAT(misuse_in([&] {
                cluster.add_algorithm({"Ring", [](auto&&...) { return true; }, ring});
              }),
              HasSubstr("already"));
  EXPECT_THAT(misuse_in([&] { cluster.add_congestion_control("hpcc", at_share(1)); }),
              HasSubstr("already"));
}

TEST(Api, AnAddedAlgorithmRunsOnlyWhereItApplies) {
  Simulator cluster = four_single_gpu_servers();
  Simulator untouched = cluster;
  AddedAlgorithm star = always_laid_out_as({{{{{0, 1, 1.0}, {0, 2, 1.0}, {0, 3, 1.0}}}}});
  star.applies = [](Collective collective, Bytes size, const GroupShape&) {
    return collective == Collective::kBroadcast && size <= Bytes(1'000'000);
  };
  cluster.add_algorithm(star);
  const auto copies_sent = [](Simulator& simulator, Bytes size) {
    return in_microseconds(simulator.run(Collective::kBroadcast, size)) * kNicBytesPerMicrosecond /
           size.real();
  };
  EXPECT_NEAR(copies_sent(cluster, Bytes(1'000'000)), 3, 1e-4);
  EXPECT_NEAR(copies_sent(cluster, Bytes(2'000'000)), 1, 1e-4);
  EXPECT_NEAR(copies_sent(untouched, Bytes(1'000'000)), 1, 1e-4);
  EXPECT_THAT(cluster.notes.assumptions(),
              testing::Contains("the added algorithm mine runs broadcast on 4 GPUs"));
}

TEST(Api, AnAddedCopyOfAnAlgorithmPaysTheSameLibraryTime) {
  struct Copy {
    Algorithm built_in;
    std::vector<Phase> (*lay_out)(const Layout&);
    int gpus;
  };
  for (const Copy& copy :
       {Copy{Algorithm::kRing, ring, 8}, Copy{Algorithm::kHalvingDoubling, halving_doubling, 32}}) {
    Simulator cluster = Simulator::from_file(kApiTopology);
    cluster.settings = {.backend = "analytical",
                        .forced_algorithms = {copy.built_in},
                        .forced_protocol = Protocol::kSimple};
    const Time built_in = cluster.run(Collective::kAllReduce, mebibytes(1), copy.gpus);
    cluster.settings.forced_algorithms.clear();
    cluster.add_algorithm({"copy", [](auto&&...) { return true; }, copy.lay_out});
    EXPECT_EQ(cluster.run(Collective::kAllReduce, mebibytes(1), copy.gpus), built_in);
  }
}

TEST(Api, ShortcutsHoldForAnAlgorithmThatLoadsItsMembersUnevenly) {
  const auto star = [](const Layout& layout) {
    Channel in;
    Channel out;
    for (int member = 1; member < layout.group.size; ++member) {
      in.edges.push_back({member, 0, 1.0});
      out.edges.push_back({0, member, 0.5});
    }
    return std::vector<Phase>{{in}, {out}};
  };
  const Scratch scratch;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const RandomJob random = random_job(seed, 24);
    SCOPED_TRACE(random.topology + random.workload);
    Simulator cluster = Simulator::from_text(random.topology);
    cluster.add_algorithm({"star", [](auto&&...) { return true; }, star});
    const UserJob job = cluster.load_workload(scratch.write("job.txt", random.workload));
    for (const char* backend : {"analytical", "flow"}) {
      cluster.settings.backend = backend;
      cluster.settings.exact = false;
      const Time quick = cluster.run(job).result.total;
      cluster.settings.exact = true;
      EXPECT_NEAR(quick / cluster.run(job).result.total, 1, 1e-6) << backend;
    }
  }
}

TEST(Api, TablesNameAnAddedAlgorithm) {
  Simulator cluster = Simulator::from_file(kApiTopology);
  cluster.settings.watch = Watch{.everything = true};
  cluster.add_algorithm({"butterfly", [](auto&&...) { return true; }, halving_doubling});
  const Answer answer = cluster.run(cluster.load_workload(kApiWorkload));
  const Record& record = *answer.result.record;
  EXPECT_THAT(
      collectives_csv(
          record,
          communication_of(record, cluster.topology, cluster.settings, cluster.notes).calls),
      HasSubstr(",butterfly,simple,"));
}

TEST(Api, RefusesPhasesThatABackendCouldNotFinish) {
  const auto flaw_of = [](const std::vector<Phase>& phases) {
    Simulator cluster = four_single_gpu_servers();
    cluster.add_algorithm(always_laid_out_as(phases));
    return misuse_in([&] { cluster.run(Collective::kAllReduce, Bytes(64)); });
  };
  const auto flaw_in = [&](const std::vector<Edge>& edges) { return flaw_of({{Channel{edges}}}); };
  EXPECT_EQ(flaw_in({{0, 4, 1.0}}),
            "the algorithm \"mine\", for all_reduce on 4 GPUs: phase 0, channel 0, edge from 0 to "
            "4: an end is no member of the group");
  EXPECT_THAT(flaw_in({{1, 1, 1.0}}), HasSubstr("joins two members"));
  EXPECT_THAT(flaw_in({{0, kNvSwitch, 1.0}}), HasSubstr("no NVSwitch"));
  EXPECT_THAT(flaw_in({{0, 1, 0.0}}), HasSubstr("above 0"));
  EXPECT_THAT(flaw_in({{0, 1, NAN}}), HasSubstr("above 0"));
  EXPECT_THAT(flaw_in({{0, 1, 1.0, -2}}), HasSubstr("a gate is"));
  EXPECT_THAT(flaw_in({{0, 1, 1.0, 0, 1}, {1, 0, 1.0, 1, 0}}), HasSubstr("outside a ring"));
  EXPECT_THAT(flaw_in({{0, 1, 1.0}, {1, 3, 1.0}}), HasSubstr("member 2 is on no edge"));
  EXPECT_THAT(flaw_in({}), HasSubstr("a channel has edges"));
  EXPECT_THAT(flaw_of({Phase()}), HasSubstr("has no channel"));
  EXPECT_THAT(flaw_of({}), HasSubstr("member 0 is on no edge"));
}

TEST(Api, AnAddedCongestionControlSetsThePace) {
  Simulator cluster = four_single_gpu_servers();
  cluster.settings.backend = "packet";
  cluster.add_congestion_control("quarter", at_share(0.25));
  const Bytes size = mebibytes(8);
  const auto share_of_line = [&] {
    const NetworkLog log = cluster.run(std::vector<Flow>{{0, 1, size}});
    return size.real() / kNicBytesPerMicrosecond / in_microseconds(log.flows[0].completion_time());
  };
  EXPECT_NEAR(share_of_line(), 0.25, 0.002);
  cluster.settings.exact = true;
  EXPECT_NEAR(share_of_line(), 0.25, 0.002);
  EXPECT_THAT(cluster.notes.warnings(), testing::IsEmpty());

  cluster.settings.backend = "flow";
  EXPECT_NEAR(share_of_line(), 1, 0.01);
  EXPECT_THAT(cluster.notes.warnings(),
              testing::ElementsAre(HasSubstr("ignores congestion control quarter")));

  cluster.settings.backend = "packet";
  cluster.topology.roce.congestion.name = "dctcp";
  EXPECT_NEAR(share_of_line(), 1, 0.01);
  cluster.topology.roce.congestion.name = "quartr";
  EXPECT_THAT(refusal(share_of_line), HasSubstr("quarter"));

  cluster.add_congestion_control("null", [](auto&&...) { return nullptr; });
  EXPECT_THAT(misuse_in(share_of_line), HasSubstr("made no congestion control"));
}

}  // namespace
}  // namespace astra::test
