// Real files, and SimAI's results on them. These are not part of the project: the tests find them
// through SIMAI_SHARED, and are skipped without it.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "tests/support.h"

namespace astra::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

class Peer : public testing::Test {
 protected:
  void SetUp() override {
    if (shared_.empty()) GTEST_SKIP() << "SIMAI_SHARED names no folder of inputs";
  }

  json summary(std::vector<std::string> words) const {
    words.emplace_back("--json");
    const CommandResult result = simai(scratch_, words);
    EXPECT_EQ(result.status, 0) << result.err;
    return json::parse(result.out);
  }

  double ideal_us(const std::string& workload, const std::string& fabric,
                  std::vector<std::string> words = {}) const {
    words.insert(words.end(),
                 {"-w", shared_ / "peer/workloads" / (workload + ".txt"), "--profile", "ideal",
                  "-n", shared_ / "peer/topologies" / (fabric + "_128g_8gps_400Gbps_H100")});
    return summary(words)["total_us"];
  }

  Scratch scratch_;
  fs::path shared_ = shared_folder();
};

TEST_F(Peer, ClosedFormMatchesInEveryColumn) {
  const TextFile table = read_text_file(shared_ / "peer/closed-form.csv");
  const std::vector<Line> lines = content_lines(table);
  ASSERT_GT(lines.size(), 1);
  for (const Line& line : std::span(lines).subspan(1)) {
    std::vector<std::string> cells;
    boost::split(cells, line.text, boost::is_any_of(","));
    std::vector<std::string> words{
        "-w",     shared_ / "peer/workloads" / cells[0],     "-g", cells[1], "-g_p_s", "8",
        "-busbw", shared_ / "corpus/simai-config/busbw.yaml"};
    for (const std::string_view flag : split_fields(cells[2], 0)) words.emplace_back(flag);
    summary(words);
    const TextFile ours = read_text_file(scratch_.path("out/EndToEnd.csv"));
    std::vector<std::string> columns;
    boost::split(columns, content_lines(ours)[1].text, boost::is_any_of(","));
    for (std::size_t i = 1; i <= 9; ++i) {
      EXPECT_NEAR(std::stod(columns.at(i)), std::stod(cells.at(i + 2)),
                  1e-4 * std::stod(cells.back()))
          << line.text;
    }
  }
}

TEST_F(Peer, FlowIsCloseToSimAisPacketLevel) {
  EXPECT_NEAR(ideal_us("dp-allreduce-128", "Spectrum-X") / 10'334, 1, 0.1);
  EXPECT_NEAR(ideal_us("alltoall-ep64-128", "Spectrum-X") / 1'287, 1, 0.1);
  EXPECT_NEAR(ideal_us("gpt13b-128-nonzero", "Spectrum-X") / 1'318'760, 1, 0.1);
}

// DCN+ has two leaves with 8 uplinks each. The all-reduce is 8 rings, each of which crosses once in
// each direction at a NIC's rate. So the uplinks just suffice, and under ECMP the job slows by the
// most connections that hash onto any one of them.
TEST_F(Peer, OnDcnPlusAnAllReduceSlowsByItsWorstHashCollision) {
  constexpr int kUplinks = 8;
  constexpr int kDraws = 4000;
  Dice dice(1);
  double expected = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    std::array<int, 2 * kUplinks> loads{};
    for (int connection = 0; connection < 2 * 8; ++connection) {
      ++loads[connection % 2 * kUplinks + dice.between(0, kUplinks - 1)];
    }
    expected += 1.0 * std::ranges::max(loads) / kDraws;
  }

  const double rail = ideal_us("dp-allreduce-128", "Spectrum-X");
  EXPECT_NEAR(ideal_us("dp-allreduce-128", "DCN+SingleToR", {"--routing", "spray"}) / rail, 1,
              0.01);
  constexpr int kSeeds = 50;
  double mean = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const double slowdown =
        ideal_us("dp-allreduce-128", "DCN+SingleToR", {"--seed", std::to_string(seed)}) / rail;
    EXPECT_NEAR(slowdown, std::round(slowdown), 0.01) << seed;
    mean += slowdown / kSeeds;
  }
  // About 3. One draw's standard deviation is 0.7, so this is three standard errors.
  EXPECT_NEAR(mean, expected, 0.3);
}

// An all-to-all fills the uplinks however it is routed, and collisions can only add to that.
TEST_F(Peer, OnDcnPlusAnAllToAllIsBoundByTheUplinks) {
  const double sprayed = ideal_us("alltoall-ep64-128", "DCN+SingleToR", {"--routing", "spray"});
  EXPECT_GT(sprayed, 2.5 * ideal_us("alltoall-ep64-128", "Spectrum-X"));
  for (const char* seed : {"0", "1", "2", "3"}) {
    EXPECT_GE(ideal_us("alltoall-ep64-128", "DCN+SingleToR", {"--seed", seed}), sprayed) << seed;
  }
}

TEST_F(Peer, PacketIsCloseToSimAisPacketLevel) {
  const std::vector<std::string> settings{"-t", "16", "-c",
                                          shared_ / "corpus/simai-config/SimAI.conf"};
  EXPECT_NEAR(ideal_us("dp-allreduce-128", "Spectrum-X", settings) / 10'334, 1, 0.1);
  EXPECT_NEAR(ideal_us("alltoall-ep64-128", "Spectrum-X", settings) / 1'287, 1, 0.1);
  EXPECT_NEAR(ideal_us("gpt13b-128-nonzero", "Spectrum-X", settings) / 1'318'760, 1, 0.1);
}

TEST_F(Peer, EveryWorkloadRuns) {
  const std::string cluster = scratch_.write(
      "topo.json",
      R"({"fabric": "rail-optimized", "gpu": "H100", "gpus": 9216, "routing": "spray"})");
  for (const char* folder : {"corpus/workloads", "peer/workloads"}) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(shared_ / folder)) {
      const fs::path& path = entry.path();
      if (fs::is_directory(path) || boost::contains(read_text_file(path).text, " ga: 0 ")) continue;
      SCOPED_TRACE(path);
      const json result =
          summary({"-w", path, "-n", cluster, "-g", "32", "--backend", "analytical"});
      EXPECT_GT(result["total_us"], 0);
    }
  }
}

TEST_F(Peer, EveryTopologyCarriesAnAllToAll) {
  const std::string job =
      scratch_.write("job.txt", "MICRO\n1\na -1 0 NONE 0 0 NONE 0 0 ALLTOALL 67108864 0\n");
  for (const char* folder : {"corpus/topologies", "peer/topologies"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(shared_ / folder)) {
      const fs::path& path = entry.path();
      SCOPED_TRACE(path);
      const int gpus = std::min(256, summary({"topo", "-n", path})["gpus"].get<int>());
      const auto total = [&](const char* backend) {
        return summary({"-w", job, "-n", path, "-g", std::to_string(gpus), "--backend", backend,
                        "--routing", "spray"})["total_us"]
            .get<double>();
      };
      EXPECT_NEAR(total("flow") / total("analytical"), 1, 0.02);
    }
  }
}

}  // namespace
}  // namespace astra::test
