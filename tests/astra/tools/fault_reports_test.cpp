#include <map>
#include <nlohmann/json.hpp>

#include "tests/support.h"

namespace astra::test {
namespace {

TEST(Faults, TheReportsNameTheStragglerAndPriceEachFault) {
  const Scratch scratch;
  const std::string folder = SIMAI_SOURCE_DIR "/examples/";
  const std::vector<std::string> job{"-w", folder + "gpt13b.txt", "-n", folder + "topo.json",
                                     "--json"};
  const auto summary = [&](std::vector<std::string> words) {
    words.insert(words.end(), job.begin(), job.end());
    const CommandResult result = simai(scratch, words);
    EXPECT_EQ(result.status, 0) << result.err;
    return nlohmann::json::parse(result.out);
  };
  const std::string faults = folder + "cluster/faults.yaml";
  const double healthy = summary({})["total_us"];
  const nlohmann::json faulty = summary({"--faults", faults, "--explain"});
  EXPECT_GT(faulty["total_us"], healthy);
  EXPECT_THAT(faulty["findings"].dump(), HasSubstr("Rank 37 computes"));
  EXPECT_THAT(scratch.read("out/report.html"), HasSubstr("rank 37 slower by 1.3x"));
  std::map<std::string, double> what_ifs;
  for (const auto& one : faulty["what_ifs"]) what_ifs[one["change"]] = one["total_us"];
  EXPECT_EQ(what_ifs.at("no faults"), healthy);
  EXPECT_LT(what_ifs.at("mend: rank 37 slower by 1.3x"), faulty["total_us"]);

  const nlohmann::json both = summary({"compare", "--seeds", "1", "--faults", "none," + faults});
  EXPECT_EQ(both["variants"][0]["total_us"]["mean"], healthy);
  EXPECT_EQ(both["variants"][1]["total_us"]["mean"], faulty["total_us"]);

  const std::string late =
      scratch.write("late.yaml", "slow_gpus: [{rank: 0, factor: 2, from: 99s}]");
  EXPECT_THAT(summary({"--faults", late})["warnings"].dump(),
              HasSubstr("before this fault begins"));
}

}  // namespace
}  // namespace astra::test
