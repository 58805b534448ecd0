#include "astra/tools/sweep/study/hardware_study.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "astra/tools/sweep/reports/sweep_report.h"
#include "astra/tools/sweep/request.h"
#include "system/input/json/json_input.h"
#include "tests/support.h"

namespace astra::test {
namespace {

using testing::ElementsAre;
using testing::Not;

HardwareStudy study_of(const std::string& text) {
  Notes notes;
  HardwareStudy study = read_study({"study", text}, notes);
  if (study.job) SweepRequest().add_study_job(*study.job);
  return study;
}

std::vector<std::string> names(const HardwareStudy& study) {
  std::vector<std::string> all;
  all.reserve(study.clusters.size());
  for (const StudyCluster& cluster : study.clusters) all.push_back(cluster.name);
  return all;
}

/// A plan that takes `days` for 86.4M tokens: 86,400 iterations, of as many seconds each.
ClusterOutcome taking(double days) { return {ClusterPlan{"plan", nanoseconds(days * 1e9), 1000}}; }

const std::string kBase = "topology: {fabric: fat-tree, gpu: H100, gpus: 128}\n";

TEST(Inventory, CountsTheFabricsOfAThousandGpus) {
  // Switches have 64 ports. 32 leaves take 32 NICs each, and their 1,024 uplinks fill 16 spines.
  EXPECT_EQ(inventory_of(plain_cluster("rail-optimized", 1024)),
            (Inventory{1024, 128, 1024, 32 + 16, 1024 + 2 * 1024, 1024 + 1024}));
  // Half the uplinks need half the spines.
  EXPECT_EQ(inventory_of(plain_cluster("fat-tree", 1024, R"(, "oversubscription": 2)")),
            (Inventory{1024, 128, 1024, 32 + 8, 1024 + 2 * 512, 1024 + 512}));
  // A rail of 64 nodes fits one switch.
  EXPECT_EQ(inventory_of(plain_cluster("rail-only", 512)), (Inventory{512, 64, 512, 8, 512, 512}));
}

TEST(Inventory, CountsTheTextbookFatTreeThatIsTooLargeToBuild) {
  // With k ports and three tiers: k^3/4 hosts, 5k^2/4 switches, and 3 links for each host.
  const std::int64_t k = 384;
  const std::int64_t hosts = k * k * k / 4;
  const Inventory parts =
      inventory_of(plain_cluster("fat-tree", static_cast<int>(hosts), R"(, "radix": 384)"));
  EXPECT_EQ(parts.switches, 5 * k * k / 4);
  EXPECT_EQ(parts.links, 3 * hosts);
  EXPECT_EQ(parts.switch_ports, parts.switches * k);
}

TEST(Inventory, CountsATorusFromItsGraph) {
  const Topology torus = topology(R"({"fabric": "torus", "gpu": "H100", "dimensions": [4, 4]})");
  EXPECT_EQ(inventory_of(torus), (Inventory{.gpus = 16, .nics = 16, .links = 32}));
}

TEST(Inventory, ADescriptionCountsAsItsGraphDoes) {
  std::array<int, 4> seen_with_tiers{};
  for (unsigned seed = 0; seed < 400; ++seed) {
    Dice dice(seed);
    const std::string text = fmt::format(
        R"({{"fabric": "{}", "gpu": "H100", "gpus": {}, "gpus_per_node": 4, "radix": {},
             "oversubscription": {}, "nic": {{"per_node": {}}},
             "nvlink": {{"domain": {}, "switches": {}}}}})",
        dice.among({"rail-optimized", "rail-only", "fat-tree", "hpn", "dcn+"}),
        dice.between(1, dice.among({20, 250})), dice.among({16, 20, 32}),
        dice.among({1., 1.5, 2., 7.}), dice.among({1, 2, 4}), dice.among({4, 8}),
        dice.between(0, 3));
    const Topology cluster = topology(text);
    ++seen_with_tiers.at(cluster.clos.value().tiers);
    ASSERT_EQ(inventory_of(cluster), inventory_of(*cluster.graph())) << text;
  }
  for (const int tiers : {1, 2, 3}) EXPECT_GT(seen_with_tiers.at(tiers), 10);
}

TEST(StudyFile, JsonAndYamlSayTheSame) {
  const HardwareStudy yaml = study_of(R"(
job: {model: llama3-8b, global_batch: 64, tp: [2, 4]}
topology:
  fabric: fat-tree
  gpu: H100
  dual_tor: True
  nic: {latency: 2us}
axes:
  gpus: {from: 64, to: 200}
  nic_bandwidth: [200G, 50GB/s]
goal: {tokens: 2T, days: 30}
)");
  const HardwareStudy from_json = study_of(R"({
    "job": {"model": "llama3-8b", "global-batch": 64, "tp": [2, 4]},
    "topology": {"fabric": "fat-tree", "gpu": "H100", "dual_tor": true, "nic": {"latency": "2us"}},
    "axes": {"gpus": [64, 128], "nic_bandwidth": ["200G", "50GB/s"]},
    "goal": {"tokens": 2e12, "days": 30}})");
  for (const HardwareStudy& study : {yaml, from_json}) {
    SweepRequest request;
    request.add_study_job(study.job.value());
    EXPECT_THAT(words_of({request.job.model, request.axes}),
                ElementsAre("--model", "llama3-8b", "--global-batch", "64", "--tp", "2,4"));
    ASSERT_THAT(names(study),
                ElementsAre("64-200Gbps", "64-400Gbps", "128-200Gbps", "128-400Gbps"));
    EXPECT_THAT(study.clusters[2].axes,
                ElementsAre("fat-tree", "H100", "128", "200Gbps", "8", "1"));
    EXPECT_EQ(study.goal.tokens, 2e12);
    // The axis sets the NICs' rate, and leaves their latency.
    EXPECT_EQ(topology(study.clusters[2].topology_json).clos.value().servers.nic,
              (Wire{gigabytes_per_second(25), nanoseconds(2000)}));
  }
  EXPECT_EQ(yaml.clusters[3].topology_json, from_json.clusters[3].topology_json);
}

TEST(StudyFile, NamedClustersCrossTheAxesUnderNamesFitForFiles) {
  const Scratch scratch;
  const std::string file = scratch.write("t.json", R"({"fabric": "hpn", "queue_pairs": 4})");
  const HardwareStudy study = study_of(kBase + fmt::format(R"(
clusters:
  - {{name: "2:1 tree", oversubscription: 2}}
  - {{name: ../2/1 Tree, file: "{}"}}
axes: {{gpus: {{from: 64, to: 96, step: 32}}}})",
                                                           file));
  ASSERT_THAT(names(study),
              ElementsAre("2-1-tree-64", "2-1-tree-96", "2-1-Tree-64_2", "2-1-Tree-96_2"));
  EXPECT_THAT(study.clusters[1].axes, ElementsAre("fat-tree", "H100", "96", "400Gbps", "8", "2"));
  EXPECT_THAT(study.clusters[2].axes, ElementsAre("hpn", "H100", "64", "400Gbps", "8", "1"));
  EXPECT_EQ(study.clusters[2].topology.transport.queue_pairs, 4);
}

TEST(StudyFile, ACombinationThatCannotBeBuiltIsReported) {
  // H100 nodes have 8 GPUs, and GB200 nodes 4.
  Notes notes;
  const HardwareStudy study = read_study(
      {"study", kBase + "axes:\n  gpu: [H100, GB200]\n  nvlink_domain:\n  - 8\n  - 36\n"}, notes);
  EXPECT_THAT(names(study), ElementsAre("H100-nvl8", "GB200-nvl8", "GB200-nvl36"));
  EXPECT_THAT(
      notes.warnings(),
      ElementsAre(HasSubstr("H100-nvl36 cannot be built: study:6: an NVLink domain of 36")));
  const auto files = study_files(study, price_study(study, {taking(1), taking(1), taking(1)}));
  EXPECT_THAT(files.at("study.csv"), HasSubstr("\nH100-nvl36,not built,"));
}

TEST(StudyFile, ErrorsNameTheirLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "study:1: the study has no cluster"},
      {"schema: 2", "study:1: this file has schema 2"},
      {kBase + "axis: {}", "study:2: unknown key 'axis'; did you mean 'axes'"},
      {kBase + "axes:\n  fabric:\n  - hpn\n  - rail", "study:5: unknown fabric 'rail'"},
      {kBase + "axes:\n  gpu: [H100, X1]", "study:3: unknown GPU"},
      {kBase + "axes:\n  gpus: []", "study:3: the axis gpus is empty"},
      {kBase + "axes:\n  gpus: {from: 1, to: 9999999, step: 1}", "study:3: with this the study"},
      {kBase + "axes:\n  gpus: {from: 1, to: 600, step: 1}\n  oversubscription: [1, 2]",
       "study:4: with this the study passes its limit of 1000"},
      {kBase + "axes: {gpus: 8}\nclusters:\n- name: a\n  gpus: 16", "study:5: gpus is also one"},
      {kBase + "clusters:\n- name: a\n  radics: 16", "study:4: unknown key 'radics'"},
      {"topology:\n  fabric: hpn\n  gpu: H100\n  gpus: 8\n  nic:\n    latency: soon", "study:6:"},
      {"\ntopology: {fabric: hpn, gpus: 8}", "study:2: the topology lacks the key \"gpu\""},
      {"topology:\n  gpus: [8, 16]", "study:2: gpus is a list; move it"},
      {kBase + "job:\n  output: elsewhere", "study:3: 'output' is not the job's to set"},
      {kBase + "goal: {days: 3}", "study:2: \"goal\" lacks the key \"tokens\""},
      {kBase + "goal: {tokens: 1T}\ngoal: {tokens: 2T}", "study:3: the key 'goal' is given twice"},
      {kBase + "prices:\n  gpu: {price: 1}", "study:3: parts have a \"price\"; add \"years\""},
      {kBase + "prices:\n  gpu: {A100: {per_hour: 1}}", "study:3: 'gpu' has no price for H100"},
      {kBase + "prices:\n  gpu: {per_hour: -1}", "study:3:"},
      {kBase + "axes: [1,\n  }", "study:3: this is not valid YAML"},
      {kBase + "axes:\n\tgpus: 8", "indent with spaces, not tabs"},
      {kBase + "axes: &a\n  gpus: *a", "check its anchors"},
      {kBase + "---\n" + kBase, "study:3: a second document"},
      {"{\"topology\": {\n\"fabric\": \"hpn\", \"gpu\": \"H100\", \"gpus\": 8,\n\"radix\": 1}}",
       "study:3:"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(refusal([&] { study_of(bad.first); }), HasSubstr(bad.second)) << bad.first;
  }
}

TEST(StudyPrices, CostIsWriteOffRentAndElectricity) {
  const HardwareStudy study = study_of(kBase + R"(
axes: {nic_bandwidth: [200Gbps, 400Gbps]}
goal: {tokens: 86.4M}
prices:
  years: 2
  electricity: 0.1
  pue: 1.5
  gpu: {A100: {price: 1}, H100: {price: 20000, watts: 1000}}
  nic: {200Gbps: {price: 500}, 50GB/s: {price: 1000, watts: 20}}
  switch: {per_hour: 3, watts: 2000}
  switch_port: {price: 100}
  link: {price: 400, watts: 10}
)");
  const std::vector<StudyRow> rows = price_study(study, {taking(12), taking(10)});
  // 4 leaves and 2 spines, all 64 ports full; 128 links to NICs, and 128 between switches.
  const double purchase = 128 * 20000 + 128 * 1000 + 6 * 64 * 100 + 256 * 400;
  const double kilowatts = 1.5 * (128 * 1 + 128 * 0.02 + 6 * 2 + 256 * 0.01);
  EXPECT_DOUBLE_EQ(rows[1].days, 10);
  EXPECT_DOUBLE_EQ(rows[1].gpu_hours, 128 * 240);
  EXPECT_DOUBLE_EQ(rows[1].purchase, purchase);
  EXPECT_DOUBLE_EQ(rows[0].purchase, purchase - 128 * 500);
  EXPECT_NEAR(rows[1].megawatt_hours, kilowatts * 240 / 1000, 1e-9);
  EXPECT_NEAR(rows[1].cost, purchase * 10 / 730.5 + 6 * 3 * 240 + kilowatts * 240 * 0.1, 1e-6);
}

TEST(StudyPrices, WhatIsLeftOutIsSaid) {
  Notes notes;
  read_study({"study", kBase + "prices: {gpu: {per_hour: 2, watts: 700}, nic: {watts: 9}}"}, notes);
  EXPECT_THAT(notes.assumptions(),
              ElementsAre(HasSubstr("leave out switches, links"), HasSubstr("electricity")));
}

class StudyGoal : public testing::Test {
 protected:
  /// At 1 for each GPU-day, the clusters that have a plan cost 640, 768, 1,792 and 1,024.
  HardwareStudy study_ = study_of(kBase + R"(
axes: {gpus: {from: 32, to: 512}}
goal: {tokens: 86.4M}
prices: {years: 1, gpu: {price: 365.25}}
)");
  std::vector<StudyRow> rows_ = price_study(
      study_, {{std::nullopt, "too little memory"}, taking(10), taking(6), taking(7), taking(2)});
};

TEST_F(StudyGoal, TheFrontLeavesOutWhatIsSlowerAndDearer) {
  const JsonValue root = JsonValue::parse({"json", study_files(study_, rows_).at("study.json")});
  std::vector<std::string> front;
  for (const JsonValue& name : root["front"].items()) front.push_back(name.text());
  EXPECT_THAT(front, ElementsAre("H100-512", "H100-128", "H100-64"));
  const std::vector<JsonValue> clusters = root["clusters"].items();
  EXPECT_NEAR(clusters.at(3)["cost"].number(0, 1e9), 256 * 7, 1e-9);
  EXPECT_FALSE(clusters.at(0).find("cost"));
  EXPECT_EQ(clusters.at(0)["reason"].text(), "too little memory");
}

TEST_F(StudyGoal, TheFewestGpusThatAreInTime) {
  study_.goal.days = 8;
  EXPECT_THAT(study_table(study_, rows_),
              HasSubstr("86.4M tokens in 8 days: 128, as H100-128 (6 days, 768)"));
  study_.goal.days = 5;
  EXPECT_EQ(answer_goal(study_, rows_).fewest_gpus, 4);
  EXPECT_THAT(study_table(study_, rows_), HasSubstr("smaller one is late: H100-256 (7 days"));
}

TEST_F(StudyGoal, WhenNoneIsInTimeTheNearestIsNamed) {
  study_.goal.days = 0.5;
  const std::string table = study_table(study_, rows_);
  EXPECT_THAT(table, HasSubstr("The nearest is H100-512"));
  EXPECT_THAT(table, HasSubstr("takes 2,048 GPUs"));
}

TEST_F(StudyGoal, NoPlanAnywhereStillGivesEveryFile) {
  study_.goal.days = 8;
  const std::vector<StudyRow> rows = price_study(study_, std::vector<ClusterOutcome>(5));
  EXPECT_THAT(study_table(study_, rows), HasSubstr("No plan fits"));
  for (const auto& [name, content] : study_files(study_, rows)) {
    EXPECT_THAT(content, Not(testing::ContainsRegex("nan|inf"))) << name;
  }
}

TEST(StudyFront, IsWhatAWalkFromTheFastestKeeps) {
  const HardwareStudy study = study_of(kBase + R"(
axes: {gpus: [8, 16, 32, 64], oversubscription: [1, 2, 4]}
goal: {tokens: 86.4M})");
  for (unsigned seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    // Powers of two give exact ties, in days and in GPU-days.
    std::vector<ClusterOutcome> outcomes;
    std::map<int, std::int64_t> fewest_by_days;
    std::vector<int> days;
    for (const StudyCluster& cluster : study.clusters) {
      days.push_back(dice.among({0, 1, 2, 4, 8, 16, 32}));
      outcomes.push_back(days.back() > 0 ? taking(days.back()) : ClusterOutcome{});
      if (days.back() > 0) fewest_by_days.emplace(days.back(), cluster.parts.gpus);
    }
    std::map<int, std::int64_t> kept;
    std::int64_t cheapest = INT64_MAX;
    for (const auto& [taken, gpus] : fewest_by_days) {
      if (taken * gpus < cheapest) kept[taken] = gpus;
      cheapest = std::min(cheapest, taken * gpus);
    }
    const std::vector<StudyRow> rows = price_study(study, outcomes);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      ASSERT_EQ(rows[i].on_front, kept[days[i]] == study.clusters[i].parts.gpus) << seed;
    }
  }
}

TEST(StudyFiles, AUsersTextStaysText) {
  const HardwareStudy study = study_of(kBase + R"(
title: "<script>\e"
clusters: [{name: "<b>"}]
prices: {currency: "<i>", gpu: {per_hour: 1}})");
  const std::vector<StudyRow> rows =
      price_study(study, {{ClusterPlan{"=1+1", nanoseconds(1e9), 1000}}});
  const auto files = study_files(study, rows);
  EXPECT_THAT(files.at("front.svg"), HasSubstr("&lt;script&gt;"));
  EXPECT_THAT(files.at("front.svg"), Not(testing::ContainsRegex("<script|<b>|<i>")));
  EXPECT_THAT(files.at("study.csv"), HasSubstr("'=1+1"));
  EXPECT_THAT(study_table(study, rows), Not(HasSubstr("\x1b")));
}

class StudyExample : public testing::Test {
 protected:
  /// The rows of a study in examples/, run with the `sizes` that it gives replaced by `smaller`.
  std::vector<JsonValue> run_small(const std::string& name, const std::string& sizes,
                                   const std::string& smaller, const std::string& options) {
    std::string text = read_text_file(SIMAI_SOURCE_DIR "/examples/studies/" + name).text;
    text.replace(text.find(sizes), sizes.size(), smaller);
    const CommandResult result =
        simai(scratch_, words("sweep --study " + scratch_.write(name, text) + ' ' + options));
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(scratch_.read("out/front.svg"), HasSubstr("days to train"));
    return JsonValue::parse({"json", scratch_.read("out/study.json")})["clusters"].items();
  }

  /// What a row's own command gives.
  double total_us(const JsonValue& row) const {
    const std::string command = row["command"].text().substr(std::strlen("simai "));
    const CommandResult result = simai(scratch_, words(command + " --json"));
    EXPECT_EQ(result.status, 0) << result.err;
    return JsonValue::parse({"out", result.out})["total_us"].number(1, 1e12);
  }

 private:
  static std::vector<std::string> words(const std::string& line) {
    const std::vector<std::string_view> fields = split_fields(line, 0);
    return {fields.begin(), fields.end()};
  }

  Scratch scratch_;
};

TEST_F(StudyExample, LlamaTakesTheDaysOfItsBestPlanRunAlone) {
  const std::vector<JsonValue> rows = run_small("llama3-70b.yaml", "gpus: 1024", "gpus: 64",
                                                "--global-batch 32 --tp 8 --cp 1 --confirm 2");
  ASSERT_EQ(rows.size(), 1);
  const double days = 2e12 / (32 * 8192) * total_us(rows[0]) / 86400e6;
  EXPECT_NEAR(rows[0]["days"].number(0, 1e9), days, days * 1e-9);
}

TEST_F(StudyExample, TheThreeFabricsDifferInPartsAndEachRowRunsAlone) {
  const std::vector<JsonValue> rows = run_small(
      "moe-fabrics.yaml", "{from: 256, to: 1024}", "64",
      "-m qwen3-30b-a3b --global-batch 64 --tokens 3T --tp 1 --pp 1 --cp 1 --ep 16 --confirm 1");
  std::vector<int> links;
  for (const JsonValue& row : rows) {
    links.push_back(row["links"].integer(0, 1000));
    EXPECT_EQ(row["tokens"].number(0, 1e15), 3e12);
    EXPECT_NEAR(row["iteration_us"].number(0, 1e12), total_us(row), 1e-3);
  }
  // A link for each NIC, and then as many uplinks, none, or half as many.
  EXPECT_THAT(links, ElementsAre(64 + 64, 64, 64 + 32));
}

TEST(StudyCommand, SwitchesTakeTrueAndFalse) {
  const Scratch scratch;
  const auto sweep = [&](const std::string& keys) {
    const std::string text = R"(topology: {fabric: fat-tree, gpu: H100, gpus: 8}
job: {model: llama3-8b, global-batch: 8, tp: 8, confirm: 0,
      )" + keys + "}";
    return simai(scratch, {"sweep", "--study", scratch.write("s.yaml", text)});
  };
  ASSERT_EQ(sweep("exact: true, loss-slot: false, sequence-parallel: false").status, 0);
  const std::string csv = scratch.read("out/study.csv");
  EXPECT_THAT(csv, HasSubstr("--exact"));
  EXPECT_THAT(csv, HasSubstr("--sequence-parallel false"));
  EXPECT_THAT(csv, Not(HasSubstr("--loss-slot")));
  EXPECT_THAT(sweep("sq: 1024").err, HasSubstr("s.yaml:3: unknown option"));
  EXPECT_THAT(sweep("precision: fp3").err, HasSubstr("s.yaml:3: unknown"));
}

}  // namespace
}  // namespace astra::test
