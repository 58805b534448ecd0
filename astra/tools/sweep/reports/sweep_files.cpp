#include <fmt/format.h>

#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>

#include "astra/report/text/text_output.h"
#include "astra/tools/sweep/reports/megatron.h"
#include "astra/tools/sweep/reports/sweep_report.h"

namespace astra {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSweepSchema = 1;

constexpr auto kDropReasons =
    std::to_array<Named<Verdict>>({{"state_memory", Verdict::kStateTooLarge},
                                   {"activation_memory", Verdict::kActivationsTooLarge},
                                   {"failed", Verdict::kFailed}});

/// Writes a row's named cells as a line of one kind. A sweep has too many rows to build them as
/// JSON values first.
class RowText {
 public:
  enum class Kind : std::uint8_t { kCsvHeading, kCsv, kJson };

  explicit RowText(Kind kind) : kind_(kind) {}

  void count(std::string_view name, std::ptrdiff_t value) {
    add(name, fmt::format_int(value).c_str());
  }
  /// To six decimal places, which for microseconds is exact.
  void number(std::string_view name, std::optional<double> value) {
    if (!value) return add(name, kind_ == Kind::kJson ? "null" : "");
    std::array<char, std::numeric_limits<double>::max_exponent10 + 16> digits;
    const char* end =
        std::to_chars(digits.begin(), digits.end(), *value, std::chars_format::fixed, 6).ptr;
    add(name, {digits.data(), end});
  }
  /// One of our own names, which need no escaping.
  void word(std::string_view name, std::string_view value) {
    add(name, kind_ == Kind::kJson ? '"' + std::string(value) + '"' : std::string(value));
  }
  void text(std::string_view name, std::string_view value) {
    add(name, kind_ == Kind::kJson ? json_string(value) : csv_text(value));
  }

  const std::string& cells() const { return cells_; }

 private:
  void add(std::string_view name, std::string_view value) {
    if (!cells_.empty()) cells_ += kind_ == Kind::kJson ? ", " : ",";
    if (kind_ == Kind::kJson) cells_.append("\"").append(name).append("\": ");
    cells_ += kind_ == Kind::kCsvHeading ? name : value;
  }

  Kind kind_;
  std::string cells_;
};

void add_plan(RowText& line, const TrainingPlan& plan) {
  line.count("tp", plan.tp);
  line.count("pp", plan.pp);
  line.count("ep", plan.ep);
  line.count("cp", plan.cp);
  line.count("dp", plan.dp());
  line.count("vpp", plan.chunks);
  line.count("micro_batch", plan.micro_batch);
  line.word("schedule", schedule_name(plan));
  line.word("sharding", name_of(kShardings, plan.sharding));
  line.word("recompute", recompute_text(plan.recompute));
}

/// Empty for a run that cannot finish.
void add_outlook(RowText& line, const std::optional<Outlook>& given) {
  const Outlook outlook = given.value_or(Outlook{});
  const auto add = [&](std::string_view name, double value) {
    line.number(name, given ? std::optional(value) : std::nullopt);
  };
  add("mean_days", outlook.mean.days());
  add("median_days", outlook.median.days());
  add("p95_days", outlook.p95.days());
  add("goodput", outlook.goodput);
  add("checkpoint_s", outlook.checkpoint.count());
  add("interval_s", outlook.interval.count());
}

void add_ranked(RowText& line, const ClusterReport& report, const PlanRow& row,
                std::ptrdiff_t rank) {
  const Trial& last = row.last();
  line.count("rank", rank);
  add_plan(line, row.plan);
  line.number("total_us", in_microseconds(row.analytical.total));
  line.number("confirmed_us",
              row.rerun ? std::optional(in_microseconds(last.total)) : std::nullopt);
  line.number("memory_gib", in_gibibytes(last.memory));
  line.number("mfu", last.mfu);
  line.word("limit", limit_name(last));
  line.number("limit_us", in_microseconds(last.limit_time));
  line.text("cluster", report.cluster.name);
  line.text("command", command_of(report, row));
  if (report.ranking.by_goodput) add_outlook(line, row.outlook);
}

void add_dropped(RowText& line, const ClusterReport& report, const PlanRow& row,
                 std::ptrdiff_t /*rank*/) {
  const Trial& last = row.last();
  add_plan(line, row.plan);
  line.number("memory_gib",
              last.memory.is_zero() ? std::nullopt : std::optional(in_gibibytes(last.memory)));
  line.word("reason", name_of(kDropReasons, last.verdict));
  line.text("detail", last.verdict == Verdict::kFailed
                          ? last.message
                          : fmt::format("{:.1f} GiB too large",
                                        in_gibibytes(last.memory) - usable_gib(report)));
  line.text("cluster", report.cluster.name);
  line.text("command", command_of(report, row));
}

std::string csv(const SweepReport& report, std::vector<PlanRow> Ranking::*rows,
                decltype(add_ranked) add_row) {
  RowText heading(RowText::Kind::kCsvHeading);
  add_row(heading, report.clusters.front(), {.analytical = {.verdict = Verdict::kFailed}}, 0);
  std::string text = heading.cells() + '\n';
  for (const ClusterReport& cluster : report.clusters) {
    std::ptrdiff_t rank = 0;
    for (const PlanRow& row : cluster.ranking.*rows) {
      RowText line(RowText::Kind::kCsv);
      add_row(line, cluster, row, ++rank);
      text.append(line.cells()).append("\n");
    }
  }
  return text;
}

Json cluster_json(const ClusterReport& report) {
  const Ranking& ranking = report.ranking;
  const ModelJob& job = report.cluster.job;
  Json json{{"name", report.cluster.name},
            {"gpus", job.plan.gpus},
            {"usable_gib", usable_gib(report)},
            {"legal", report.cluster.plans.size()},
            {"ranked", ranking.ranked.size()}};
  for (const auto& [name, verdict] : kDropReasons) {
    json["dropped"][std::string(name)] = count_dropped(ranking, verdict);
  }
  if (!ranking.ranked.empty()) {
    const MegatronFlags megatron = megatron_flags(job.model, ranking.ranked.front().plan);
    json["megatron"] = {{"flags", megatron.flags}, {"no_flag_for", megatron.missing}};
  } else if (const PlanRow* miss = nearest_miss(ranking)) {
    json["nearest_miss"] = {{"memory_gib", in_gibibytes(miss->last().memory)},
                            {"command", command_of(report, *miss)}};
    json["smallest_gpus"] = report.smallest ? Json(report.smallest->gpus) : Json();
  }
  return json;
}

}  // namespace

std::string sweep_csv(const SweepReport& report) {
  return csv(report, &Ranking::ranked, add_ranked);
}

std::string dropped_csv(const SweepReport& report) {
  return csv(report, &Ranking::dropped, add_dropped);
}

std::string sweep_json(const SweepReport& report) {
  const ModelJob& job = report.clusters.front().cluster.job;
  Json head{{"schema", kSweepSchema},
            {"model", job.model.name},
            {"global_batch", job.plan.global_batch},
            {"seq", job.plan.sequence},
            {"backend", report.backend},
            {"warnings", report.notes.warnings()},
            {"assumptions", report.notes.assumptions()}};
  for (const ClusterReport& cluster : report.clusters) {
    head["clusters"].push_back(cluster_json(cluster));
  }
  // The object is opened again for the plans, one to a line.
  std::string text = json_text(head);
  text.resize(text.rfind("\n}"));
  text += ",\n  \"plans\": [";
  std::string_view before = "\n    {";
  for (const ClusterReport& cluster : report.clusters) {
    std::ptrdiff_t rank = 0;
    for (const PlanRow& row : cluster.ranking.ranked) {
      RowText line(RowText::Kind::kJson);
      add_ranked(line, cluster, row, ++rank);
      text.append(before).append(line.cells()).append("}");
      before = ",\n    {";
    }
  }
  return text += "\n  ]\n}\n";
}

}  // namespace astra
