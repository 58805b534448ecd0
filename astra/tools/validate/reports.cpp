#include "astra/tools/validate/reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "astra/report/page/chart.h"
#include "astra/report/text/text_output.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kValidationSchema = 1;

bool of_collectives(const Validation& validation) {
  return validation.measurements.at(0).run.collective() != nullptr;
}

std::string csv_line(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    if (!to_number(cell)) cell = csv_text(cell);
  }
  return fmt::format("{}\n", fmt::join(cells, ","));
}

std::string error_lines(std::string_view title, const std::vector<GroupError>& groups) {
  if (groups.empty()) return "";
  std::string text =
      fmt::format("\n{:<40} {:>6} {:>8} {:>8} {:>8}\n", title, "rows", "mean", "bias", "worst");
  for (const GroupError& group : groups) {
    text +=
        fmt::format("  {:<38} {:>6} {:>7.1f}% {:>+7.1f}% {:>+7.1f}%\n", terminal_text(group.group),
                    group.rows, 100 * group.mean, 100 * group.bias, 100 * group.worst);
  }
  return text;
}

std::string ranking_lines(const std::vector<PlanRanking>& rankings) {
  if (rankings.empty()) return "";
  std::string text =
      fmt::format("\n{:<48} {:>6} {:>10} {:>14}\n", "Slower than the best measured plan", "plans",
                  "our first", "best of our 3");
  for (const PlanRanking& ranking : rankings) {
    text += fmt::format("  {:<46} {:>6} {:>9.1f}% {:>13.1f}%\n", terminal_text(ranking.job),
                        ranking.plans, 100 * ranking.first_choice, 100 * ranking.best_of_three);
  }
  return text;
}

std::string row_name(const Measurement& measurement) {
  const CollectiveRun* run = measurement.run.collective();
  return terminal_text(measurement.labels.name) +
         (run != nullptr ? fmt::format(" {} B", run->size.count()) : "");
}

std::string worst_lines(const Validation& validation, int count) {
  std::vector<RowError> worst = validation.accuracy.worst_first;
  worst.resize(std::min<std::size_t>(worst.size(), count));
  if (worst.empty()) return "";
  std::string text = fmt::format("\nWorst rows\n  {:>6} {:>10} {:>10} {:>8}  case\n", "line",
                                 "measured", "predicted", "error");
  for (const RowError& entry : worst) {
    const Measurement& row = validation.measurements[entry.row];
    text += fmt::format("  {:>6} {:>10} {:>10} {:>+7.1f}%  {}\n", row.labels.where.line,
                        readable(*row.time), readable(validation.forecasts[entry.row].time),
                        100 * entry.error, row_name(row));
  }
  return text;
}

Json groups_json(const std::vector<GroupError>& groups) {
  Json list = Json::array();
  for (const GroupError& group : groups) {
    list.push_back({{"group", group.group},
                    {"rows", group.rows},
                    {"mean_percent", 100 * group.mean},
                    {"bias_percent", 100 * group.bias},
                    {"worst_percent", 100 * group.worst}});
  }
  return list;
}

}  // namespace

std::string validation_csv(const Validation& validation) {
  const bool collectives = of_collectives(validation);
  std::vector<std::string> times;
  std::vector<std::string> memories;
  for (const auto& [time, memory] : validation.forecasts) {
    times.push_back(collectives ? fmt::format("{:.3f}", in_microseconds(time))
                                : fmt::format("{:.6f}", in_seconds(time)));
    memories.push_back(fmt::format("{:.3f}", in_gibibytes(memory)));
  }
  CsvTable table = validation.table;
  table.set_column(collectives ? "predicted_us" : "predicted_s", std::move(times));
  if (!collectives) table.set_column("predicted_memory_gb", std::move(memories));
  std::string text = csv_line(table.columns);
  for (const CsvTable::Row& row : table.rows) text += csv_line(row.cells);
  return text;
}

std::string validation_table(const Validation& validation, int worst) {
  const Accuracy& accuracy = validation.accuracy;
  return fmt::format("Rows predicted: {}. With a measured time: {}.\n",
                     validation.measurements.size(), accuracy.worst_first.size()) +
         error_lines("Error in time", accuracy.time) +
         error_lines("Error in peak memory", accuracy.memory) + ranking_lines(accuracy.rankings) +
         worst_lines(validation, worst);
}

std::string validation_json(const Validation& validation) {
  Json rankings = Json::array();
  for (const PlanRanking& ranking : validation.accuracy.rankings) {
    rankings.push_back({{"job", ranking.job},
                        {"plans", ranking.plans},
                        {"first_choice_percent", 100 * ranking.first_choice},
                        {"best_of_three_percent", 100 * ranking.best_of_three}});
  }
  return json_text({{"schema", kValidationSchema},
                    {"rows", validation.measurements.size()},
                    {"time", groups_json(validation.accuracy.time)},
                    {"memory", groups_json(validation.accuracy.memory)},
                    {"rankings", rankings}});
}

std::string validation_svg(const Validation& validation) {
  const bool collectives = of_collectives(validation);
  const auto in_unit = collectives ? in_microseconds : in_seconds;
  const std::string_view unit = collectives ? "µs" : "s";
  std::map<std::string, std::vector<ChartPoint>> sets;
  for (std::size_t i = 0; i < validation.measurements.size(); ++i) {
    const Measurement& row = validation.measurements[i];
    if (!row.time) continue;
    sets[row.labels.set].push_back(
        {in_unit(*row.time), in_unit(validation.forecasts[i].time), row_name(row)});
  }
  Chart chart{.title = fmt::format("Predicted against measured {} time",
                                   collectives ? "collective" : "iteration"),
              .x = {fmt::format("measured ({})", unit), Scale::kLog},
              .y = {fmt::format("predicted ({})", unit), Scale::kLog},
              .diagonal = true};
  for (auto& [set, points] : sets) chart.series.push_back({set, std::move(points)});
  return chart_svg(chart);
}

}  // namespace astra
