#include "astra/run/variants.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "system/core/threads.h"
#include "tests/support.h"

namespace astra::test {
namespace {

using nlohmann::json;

class Compare : public testing::Test {
 protected:
  CommandResult compare(std::vector<std::string> words) const {
    words.insert(words.begin(), {"compare", "-w", workload, "--json"});
    return simai(scratch, words);
  }

  const Scratch scratch;
  const std::string workload = scratch.write(
      "job.txt", workload_text("model_parallel_NPU_group: 8 all_gpus: 128",
                               {"row -1 1000 NONE 0 1000 NONE 0 1000 ALLREDUCE 67108864 0"}));
  const std::string rails =
      scratch.write("rails.json", R"({"fabric": "rail-optimized", "gpu": "H100", "gpus": 128})");
  const std::string tree =
      scratch.write("=a,b.json", R"({"fabric": "fat-tree", "gpu": "H100", "gpus": 128})");
};

TEST(Spread, IsTheSamplesMeanAndDeviation) {
  const Spread spread = spread_of({Time(10), Time(30), Time(20)});
  EXPECT_EQ(std::tuple(spread.mean, spread.least, spread.most, spread.deviation),
            std::tuple(Time(20), Time(10), Time(30), Time(10)));
}

TEST_F(Compare, MoreThreadsThanCoresDrawNoWarningFromTheThreadLibrary) {
  EXPECT_EQ(thread_count(1), 1);
  EXPECT_EQ(thread_count(1 << 16), thread_count(0));
  testing::internal::CaptureStderr();
  const CommandResult result = compare({"-n", rails, "--backend", "analytical", "-t", "4096"});
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST_F(Compare, EachColumnIsTheSingleRunsOfItsSeeds) {
  const CommandResult result = compare({"-n", rails, "-n", tree, "--seeds", "3", "--seed", "7"});
  ASSERT_EQ(result.status, 0) << result.err;
  const json variants = json::parse(result.out)["variants"];
  std::vector<double> alone;
  for (const char* seed : {"7", "8", "9"}) {
    alone.push_back(json::parse(
        simai(scratch, {"-w", workload, "-n", tree, "--seed", seed, "--json"}).out)["total_us"]);
  }
  const json& total = variants[1]["total_us"];
  EXPECT_NEAR(total["mean"], (alone[0] + alone[1] + alone[2]) / 3, 1e-5);
  EXPECT_EQ(total["max"], std::ranges::max(alone));
  EXPECT_GT(variants[1]["over_first"], 1.2);
  EXPECT_EQ(variants[0]["total_us"]["std"], 0);
}

TEST_F(Compare, ListsMultiplyAndOnlyWhatASeedChangesIsRepeated) {
  std::vector<std::string> words{tree, "--backend", "analytical,flow", "--routing", "ecmp,spray",
                                 "-t", "1"};
  const CommandResult one_thread = compare(words);
  const json output = json::parse(one_thread.out);
  std::vector<int> seeds;
  for (const json& variant : output["variants"]) seeds.push_back(variant["seeds"]);
  EXPECT_EQ(seeds, (std::vector{1, 1, 5, 1}));
  EXPECT_THAT(scratch.read("out/compare.csv"), HasSubstr("=a,b.json, flow, spray\",flow,128,0,"));
  words.back() = "2";
  EXPECT_EQ(compare(words).out, one_thread.out);
}

TEST_F(Compare, AFailureNamesItsVariant) {
  const std::string small =
      scratch.write("small.json", R"({"fabric": "fat-tree", "gpu": "H100", "gpus": 64})");
  const CommandResult result = compare({"-n", rails + "," + small});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("(on " + small + ")"));
}

}  // namespace
}  // namespace astra::test
