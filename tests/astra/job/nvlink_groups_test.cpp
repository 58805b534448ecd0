// Does the default placement keep TP, CP and EP groups inside NVLink domains?

#include "astra/job/nvlink_groups.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "astra/api.h"
#include "tests/support.h"

namespace astra::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

ClusterShape racks_of(int domain, int gpus) {
  return {.gpus = gpus, .gpus_per_node = 4, .gpus_per_domain = domain};
}

Program program_with_groups(int ranks, int tp, int ep) {
  return {
      .ranks_per_stage = ranks,
      .stages = {0},
      .communicators = {{Cause::kTp, 1, tp}, {Cause::kEp, tp, ep}, {Cause::kDp, tp, ranks / tp}},
      .tp = tp};
}

std::string racks_json(int gpus, const std::string& keys = R"("fabric": "fat-tree")") {
  return fmt::format(R"({{{}, "gpu": "GB200", "gpus": {}, "nvlink": {{"domain": 72}}}})", keys,
                     gpus);
}

TEST(NvlinkGroups, TakeSixtyFourOfEachRack) {
  for (const int ep : {16, 64, 128}) {
    Notes notes;
    const Placement placement =
        place_alone(program_with_groups(256, 1, ep), {}, racks_of(72, 288), 0, notes);
    for (int rank = 0; rank < 256; ++rank)
      ASSERT_EQ(placement.gpu_of(rank), rank / 64 * 72 + rank % 64);
    EXPECT_THAT(notes.assumptions(), ElementsAre(HasSubstr("64 of each NVLink domain's 72")));
    EXPECT_THAT(notes.warnings(), IsEmpty());
  }
}

TEST(NvlinkGroups, ThatAreWholeAlreadyNeedNoListAndNoWord) {
  Notes notes;
  EXPECT_TRUE(
      place_alone(program_with_groups(256, 4, 2), {}, racks_of(72, 288), 0, notes).gpus.empty());
  EXPECT_TRUE(
      place_alone(program_with_groups(64, 1, 64), {}, racks_of(72, 288), 0, notes).gpus.empty());
  EXPECT_TRUE(
      place_alone(program_with_groups(256, 1, 64), {}, racks_of(8, 288), 0, notes).gpus.empty());
  EXPECT_THAT(notes.assumptions(), IsEmpty());
  EXPECT_THAT(notes.warnings(), IsEmpty());
}

TEST(NvlinkGroups, WithoutRoomTheWidestAreSplitAndTheRemedyIsGiven) {
  // Groups of 40 would take one rack each, and there are three; TP 5 alone leaves 2 GPUs a rack
  // idle.
  Notes notes;
  const Placement placement =
      place_alone(program_with_groups(160, 5, 8), {}, racks_of(72, 216), 0, notes);
  EXPECT_EQ(placement.gpu_of(70), 72);
  EXPECT_THAT(notes.assumptions(), ElementsAre(HasSubstr("70 of each")));
  EXPECT_THAT(notes.warnings(), ElementsAre(AllOf(HasSubstr("some EP groups are split"),
                                                  HasSubstr("topology 288 GPUs"))));
}

TEST(NvlinkGroups, AGivenPlacementIsObeyed) {
  Notes notes;
  const Program program = program_with_groups(256, 1, 64);
  EXPECT_EQ(place_alone(program, parse_placement("packed"), racks_of(72, 288), 0, notes).gpu_of(64),
            64);
  EXPECT_THAT(notes.warnings(), ElementsAre(HasSubstr("without --placement")));
  EXPECT_EQ(place_alone(program, {.order = parse_rank_order("dp-tp")}, racks_of(72, 288), 0, notes)
                .gpu_of(64),
            64);
}

TEST(NvlinkGroups, OfSeveralJobsAreWholeOnAClusterWithRoom) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const int domain = dice.among({8, 36, 72});
    const ClusterShape cluster = racks_of(domain, 16 * domain);
    Allocator allocator(cluster, seed);
    std::set<GpuId> taken;
    for (int job = 0; job < 3; ++job) {
      const int tp = dice.among({1, 2, 3, 4});
      const int span = tp * dice.between(1, domain / tp);
      const Program program = program_with_groups(span * dice.between(1, 5), tp, span / tp);
      const Placement placement = allocator.place(program, {});
      for (int rank = 0; rank < program.ranks(); ++rank) {
        ASSERT_TRUE(taken.insert(placement.gpu_of(rank)).second) << seed;
        ASSERT_EQ(cluster.domain_of(placement.gpu_of(rank)),
                  cluster.domain_of(placement.gpu_of(rank / span * span)))
            << seed;
      }
    }
  }
}

TEST(NvlinkGroups, TheAnalyticalShortcutsHoldWithIdleGpus) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    Dice dice(seed);
    const Topology cluster = topology(
        fmt::format(R"({{"fabric": {}, "gpu": "GB200", "gpus": 240, "nvlink": {{"domain": 12}}}})",
                    dice.among({R"("fat-tree", "radix": 12)",
                                R"("fat-tree", "radix": 16, "oversubscription": 3)",
                                R"("rail-optimized", "radix": 12)", R"("rail-only")"})));
    const std::string workload =
        workload_text(fmt::format("model_parallel_NPU_group: {} ep: 4 pp: {} all_gpus: 160",
                                  dice.among({2, 4}), dice.among({1, 2, 5})) +
                          " ga: 2 pp_comm: 100000",
                      {"a -1 10 ALLGATHER 4000000 10 ALLTOALL_EP 8000000 10 ALLREDUCE 16000000 0",
                       "b -1 10 NONE 0 10 NONE 0 10 ALLGATHER_DP_EP 2000000 0"});
    Settings settings = ideal("analytical");
    const Time quick = run(workload, cluster, settings).result.total;
    settings.exact = true;
    EXPECT_EQ(quick, run(workload, cluster, settings).result.total) << seed;
  }
}

TEST(NvlinkGroups, AnAllToAllStaysOnNvlinkOnEveryBackend) {
  // 128 GPUs in two racks then take as long as 64 in one.
  const auto workload = [](int gpus) {
    return workload_text(fmt::format("model_parallel_NPU_group: 1 ep: 64 all_gpus: {}", gpus),
                         {"a -1 0 ALLTOALL_EP 2000000 0 NONE 0 0 NONE 0 0"});
  };
  const Topology cluster = topology(racks_json(144));
  for (const char* backend : {"analytical", "flow", "packet"}) {
    Settings settings = ideal(backend);
    const Time in_one_rack = run(workload(64), cluster, settings).result.total;
    EXPECT_NEAR(run(workload(128), cluster, settings).result.total / in_one_rack, 1, 0.01)
        << backend;
    settings.placement = parse_placement("packed");
    EXPECT_GT(run(workload(128), cluster, settings).result.total / in_one_rack, 2) << backend;
  }
}

TEST(NvlinkGroups, ARunASweepAndTheLibraryAgreeAndGiveTheSameNotes) {
  const Scratch scratch;
  const std::string path = scratch.write("racks.json", racks_json(144));
  std::vector<std::string> words{"-m",
                                 "qwen3-30b-a3b",
                                 "-n",
                                 path,
                                 "-g",
                                 "128",
                                 "--global-batch",
                                 "128",
                                 "--seq",
                                 "1024",
                                 "--tp",
                                 "1",
                                 "--pp",
                                 "1",
                                 "--cp",
                                 "1",
                                 "--ep",
                                 "32",
                                 "--micro-batch",
                                 "1",
                                 "--sharding",
                                 "zero1",
                                 "--recompute",
                                 "none",
                                 "--backend",
                                 "analytical"};
  const CommandResult single = simai(scratch, words);
  ASSERT_EQ(single.status, 0) << single.err;
  const auto summary = nlohmann::json::parse(scratch.read("out/summary.json"));
  EXPECT_THAT(single.out, HasSubstr("64 of each NVLink domain's 72"));

  words.insert(words.begin(), "sweep");
  const CommandResult swept = simai(scratch, words);
  ASSERT_EQ(swept.status, 0) << swept.err;
  for (const std::string note : summary["assumptions"]) EXPECT_THAT(swept.out, HasSubstr(note));
  EXPECT_THAT(scratch.read("out/sweep.csv"),
              HasSubstr(fmt::format(",{:.3f}", summary["total_us"].get<double>()).substr(0, 8)));

  Simulator cluster = Simulator::from_file(path);
  cluster.settings.backend = "analytical";
  ModelJob job = cluster.load_model("qwen3-30b-a3b");
  job.plan.gpus = job.plan.global_batch = 128;
  job.plan.sequence = 1024;
  job.plan.ep = 32;
  cluster.run(job);
  EXPECT_THAT(cluster.notes.assumptions(), Contains(HasSubstr("64 of each")));
  EXPECT_THAT(cluster.notes.warnings(), Not(Contains(HasSubstr("split"))));
}

}  // namespace
}  // namespace astra::test
