#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/support.h"

namespace astra::test {
namespace {

using nlohmann::json;
using Words = std::vector<std::string>;

Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

class GoodputCommand : public testing::Test {
 protected:
  json answer(const Words& words) const {
    const CommandResult result = simai(scratch, words + Words{"--json"});
    EXPECT_EQ(result.status, 0) << result.err;
    return json::parse(result.out);
  }

  std::string refused(const Words& words, int status = 2) const {
    const CommandResult result = simai(scratch, words);
    EXPECT_EQ(result.status, status) << result.err;
    return result.err;
  }

  std::string cluster(int gpus) const {
    return scratch.write(
        std::to_string(gpus) + ".json",
        R"({"fabric": "rail-optimized", "gpu": "H100", "gpus": )" + std::to_string(gpus) + "}");
  }

  const Scratch scratch;
  const Words given{"goodput", "--iteration-time", "5s", "--days", "20", "--trials", "100"};
  const Words small = given + Words{"-g", "4096", "--checkpoint-size", "1TB"};
  const Words model{"-m",    "llama3-8b", "-n",        cluster(16),  "--global-batch", "32",
                    "--seq", "2048",      "--backend", "analytical", "--tokens",       "20B"};
};

TEST_F(GoodputCommand, TheDefaultRatesGiveBackLlama3sInterruptions) {
  const json parts =
      answer(given + Words{"-n", cluster(16384), "--checkpoint-time", "1s"})["inputs"]["parts"];
  const auto in_54_days = [&](const char* kind) {
    return 54 * 86400 * parts[kind]["count"].get<double>() / parts[kind]["mtbf_s"].get<double>();
  };
  EXPECT_NEAR(in_54_days("gpu"), 148 + 72 + 19 + 17 + 6 + 6, 0.1);
  EXPECT_NEAR(in_54_days("node"), 32 + 3 + 3 + 2 + 2 + 2 + 2, 0.1);
  EXPECT_NEAR(in_54_days("nic"), 7, 0.1);
  EXPECT_NEAR(in_54_days("link") + in_54_days("switch"), 35, 0.1);
  EXPECT_NEAR(in_54_days("software"), 54 + 7 + 2, 0.1);
}

TEST_F(GoodputCommand, AJobHasItsShareOfTheFabric) {
  // Two tiers have a link for each NIC, and as many above the leaves.
  const auto parts_of = [&](const char* gpus) {
    return answer(given + Words{"-n", cluster(512), "-g", gpus, "--checkpoint-time",
                                "1s"})["inputs"]["parts"];
  };
  const json whole = parts_of("512");
  const json quarter = parts_of("128");
  EXPECT_EQ(whole["link"]["count"], 2 * 512);
  for (const auto& [kind, part] : whole.items()) {
    EXPECT_EQ(quarter[kind]["count"], part["count"].get<double>() / 4) << kind;
  }
  EXPECT_EQ(parts_of("8")["link"]["count"], 0);
}

TEST_F(GoodputCommand, AModelGivesItsIterationTokensAndCheckpoint) {
  const json run = answer(model + Words{"--tp", "2"});
  const double bytes = 14 * run["model"]["parameters"].get<double>();
  const Words words = Words{"goodput", "--tp", "2", "--trials", "10"} + model;
  const json sharded = answer(words);
  EXPECT_DOUBLE_EQ(sharded["iteration_s"], run["total_us"].get<double>() / 1e6);
  EXPECT_EQ(sharded["iterations"], std::ceil(20e9 / (32 * 2048)));
  EXPECT_EQ(sharded["inputs"]["checkpoint_bytes"], bytes);

  const auto pause = [&](const Words& more) {
    return answer(words + more)["inputs"]["checkpoint_pause_s"].get<double>();
  };
  EXPECT_NEAR(pause({"--sharding", "zero1"}) / (bytes / 16 / 50e9), 1, 0.01);
  EXPECT_NEAR(pause({"--sharding", "none"}) / (bytes / 2 / 50e9), 1, 0.01);
  EXPECT_DOUBLE_EQ(pause({"--storage-bandwidth", "1GB/s"}), bytes / 1e9);
}

TEST_F(GoodputCommand, AWorkloadNeedsALengthAndASize) {
  const std::string workload = SIMAI_SOURCE_DIR "/examples/gpt13b.txt";
  const Words job{"goodput", "-w", workload, "-n", cluster(128)};
  EXPECT_THAT(refused(job), HasSubstr("no length"));
  EXPECT_THAT(refused(job + Words{"--days", "3"}), HasSubstr("--checkpoint-size"));
  EXPECT_THAT(refused(job + Words{"--tokens", "1B"}), HasSubstr("--iteration-tokens"));
  EXPECT_EQ(answer(job + Words{"--tokens", "1B", "--iteration-tokens", "1M", "--checkpoint-size",
                               "180GB"})["iterations"],
            1000);
}

TEST_F(GoodputCommand, FilesAreTheSameOnAnyThreadsAndTheirPartsSum) {
  const json one = answer(small + Words{"-t", "1"});
  const std::string page = scratch.read("out/report.html");
  EXPECT_EQ(answer(small + Words{"-t", "2"}), one);
  EXPECT_EQ(scratch.read("out/report.html"), page);
  EXPECT_EQ(json::parse(scratch.read("out/goodput.json")), one);
  EXPECT_NE(answer(small + Words{"--seed", "1"})["days"], one["days"]);
  double days = one["training_days"];
  EXPECT_DOUBLE_EQ(days, 20);
  for (const json& part : one["lost_days"]) days += part.get<double>();
  EXPECT_NEAR(days, one["days"]["mean"], 1e-9);
  EXPECT_THAT(page, HasSubstr("How long the trials took"));
  EXPECT_THAT(page, HasSubstr("Days against the checkpoint interval"));
}

TEST_F(GoodputCommand, FlagsOverrideAFileWhichOverridesTheDefault) {
  const auto inputs = [&](const Words& more) {
    json all = answer(small + more)["inputs"];
    all.erase("reliability");
    return all;
  };
  const json flags = inputs({"--restart", "2min", "--spares", "1%", "--nic-mtbf", "never"});
  EXPECT_EQ(flags["spare_nodes"], 6);
  EXPECT_EQ(flags["detection_s"], 600);
  EXPECT_TRUE(flags["parts"]["nic"]["mtbf_s"].is_null());
  const std::string yaml =
      scratch.write("r.yaml", "restart: 120 s\r\nSpares: 6\r\nnic-mtbf: never\r\n");
  EXPECT_EQ(inputs({"--reliability", yaml}), flags);
  const std::string file = scratch.write(
      "r.json", R"({"schema": 1, "restart": "1h", "spares": 6, "nic_mtbf": "never"})");
  EXPECT_EQ(inputs({"--reliability", file, "--restart", "2min"}), flags);
  EXPECT_NEAR(answer(small + Words{"--job-mtbf", "2h"})["mtbf_s"], 7200, 1e-6);
}

TEST_F(GoodputCommand, BadInputIsNamed) {
  for (const auto& [text, message] : {std::pair("schema: 1\nrestart: 10\n", "r.yaml:2: "),
                                      {"\n\ngpu_mtfb: 1y\n", "gpu_mtbf"},
                                      {"gpu_mtbf: 0\n", "never"},
                                      {"spares: -1\n", "r.yaml:1: "},
                                      {"checkpoint_size: 500\n", "500GB"},
                                      {"schema: 2\n", "upgrade"},
                                      {"", "sets nothing"}}) {
    EXPECT_THAT(refused(small + Words{"--reliability", scratch.write("r.yaml", text)}),
                HasSubstr(message));
  }
  EXPECT_THAT(refused(small + Words{"--iterations", "5"}), HasSubstr("keep one"));
  EXPECT_THAT(refused(small + Words{"--backend", "packet"}), HasSubstr("no effect"));
  EXPECT_THAT(refused(small + Words{"-n", cluster(16)}), HasSubstr("lower -g"));
}

TEST_F(GoodputCommand, AnEndlessRunFailsAndWritesNothing) {
  EXPECT_THAT(refused(small + Words{"--job-mtbf", "10s"}, 1), HasSubstr("can never finish"));
  EXPECT_FALSE(std::filesystem::exists(scratch.path("out/goodput.json")));
}

TEST_F(GoodputCommand, ASweepRanksByDaysWhereCheckpointsDiffer) {
  const Words sweep =
      Words{"sweep",         "--tp", "8",           "--pp", "1",          "--cp",      "1",
            "--micro-batch", "1",    "--recompute", "none", "--sharding", "none,zero3"} +
      model;
  const json plain = answer(sweep)["plans"];
  ASSERT_EQ(plain.size(), 2);
  EXPECT_EQ(plain[0]["sharding"], "none");
  EXPECT_FALSE(plain[0].contains("goodput"));

  // Without sharding only half of the GPUs write, so a checkpoint takes twice as long.
  const Words flaky{"--job-mtbf", "1h", "--gpu-write-bandwidth", "5MB/s", "--trials", "50"};
  const json ranked = answer(sweep + flaky)["plans"];
  EXPECT_EQ(ranked[0]["sharding"], "zero3");
  EXPECT_EQ(ranked[0]["total_us"], plain[1]["total_us"]);
  EXPECT_LT(ranked[0]["mean_days"], ranked[1]["mean_days"]);
  const json alone = answer(
      Words{"goodput", "--tp", "8", "--sharding", "zero3", "--recompute", "none"} + model + flaky);
  EXPECT_NEAR(ranked[0]["mean_days"], alone["days"]["mean"], 1e-5);

  const json endless = answer(sweep + Words{"--job-mtbf", "1s"});
  EXPECT_TRUE(endless["plans"][0]["mean_days"].is_null());
  EXPECT_THAT(endless["warnings"].dump(), HasSubstr("from finishing"));
}

TEST_F(GoodputCommand, AStudysDaysIncludeWhatIsLost) {
  const std::string study = scratch.write("study.yaml", R"(
job: {model: llama3-8b, global_batch: 32, seq: 2048, tp: 8, pp: 1, cp: 1, confirm: 1}
topology: {fabric: rail-optimized, gpu: H100, gpus: 16}
goal: {tokens: 20B}
)");
  const json best = answer({"sweep", "--study", study, "--job-mtbf", "3h"})["plans"][0];
  EXPECT_LT(best["goodput"], 0.95);
  const json row = json::parse(scratch.read("out/study.json"))["clusters"][0];
  EXPECT_NEAR(row["days"], best["mean_days"], 1e-3);
}

TEST_F(GoodputCommand, TheExampleRuns) {
  const std::string folder = SIMAI_SOURCE_DIR "/examples/goodput/";
  const json result = answer(given + Words{"-n", folder + "topo.json", "--checkpoint-size", "5TB",
                                           "--reliability", folder + "reliability.yaml"});
  EXPECT_EQ(result["inputs"]["checkpoint_pause_s"], 50);
  EXPECT_GT(result["lost_days"]["waiting"], 0);
}

}  // namespace
}  // namespace astra::test
