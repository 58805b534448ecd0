#include "astra/tools/validate/tool.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include <string>
#include <vector>
#include "astra/report/page/chart.h"
#include "astra/report/table/formats.h"
#include "astra/report/text/text_output.h"
#include "system/input/text/quantity.h"

namespace astra {
namespace {

bool of_training(const Validation& validation) {
  return validation.measurements.at(0).run.training() != nullptr;
}

std::string csv_line(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    if (!to_number(cell)) cell = csv_text(cell);
  }
  return fmt::format("{}\n", fmt::join(cells, ","));
}

/// In percent.
Table errors_of(const std::vector<GroupError>& groups, std::string_view heading = "") {
  Table table{
      .columns = {
          heading, "rows", {"mean", "{:.1f}%"}, {"bias", "{:+.1f}%"}, {"worst", "{:+.1f}%"}}};
  for (const auto& [group, rows, mean, bias, worst] : groups) {
    table.rows.push_back({group, rows, 100 * mean, 100 * bias, 100 * worst});
  }
  return table;
}

Table rankings_of(const Accuracy& accuracy) {
  Table table{.columns = {"Slower than the best measured plan",
                          "plans",
                          {"our first", "{:.1f}%"},
                          {"best of our 3", "{:.1f}%"}}};
  for (const auto& [job, plans, first_choice, best_of_three] : accuracy.rankings) {
    table.rows.push_back({job, plans, 100 * first_choice, 100 * best_of_three});
  }
  return table;
}

std::string row_name(const Measurement& measurement) {
  const CollectiveRun* run = measurement.run.collective();
  return terminal_text(measurement.labels.name) +
         (run != nullptr ? fmt::format(" {} B", run->size.count()) : "");
}

Table worst_rows(const Validation& validation, int count) {
  Table table{.columns = {"line", "measured", "predicted", {"error", Unit::kChange}, "case"}};
  for (const RowError& entry : validation.accuracy.worst_first) {
    if (std::ssize(table.rows) == count) break;
    const Measurement& row = validation.measurements[entry.row];
    table.rows.push_back({row.labels.where.line, row.time, validation.forecasts[entry.row].time,
                          entry.error, row_name(row)});
  }
  return table;
}

/// The errors by group, the rankings, and the `worst` rows.
std::string validation_table(const Validation& validation, int worst) {
  const Accuracy& accuracy = validation.accuracy;
  std::string text = fmt::format("Rows predicted: {}. With a measured time: {}.\n",
                                 validation.measurements.size(), accuracy.worst_first.size());
  const auto add = [&](const char* before, const Table& table, const LineLayout& layout) {
    if (!table.rows.empty()) text += before + laid_out(table, layout);
  };
  const LineLayout errors{"{:<40} {:>6} {:>8} {:>8} {:>8}"};
  add("\n", errors_of(accuracy.time, "Error in time"), errors);
  // With one group, the lines would only repeat that of all the rows.
  if (accuracy.kinds.size() > 2) add("\n", errors_of(accuracy.kinds, "By kind of model"), errors);
  if (accuracy.gpus.size() > 2) add("\n", errors_of(accuracy.gpus, "By GPU"), errors);
  add("\n", errors_of(accuracy.memory, "Error in peak memory"), errors);
  add("\n", rankings_of(accuracy), {"{:<56} {:>6} {:>10} {:>14}"});
  add("\nWorst rows\n", worst_rows(validation, worst),
      {.pattern = "  {:>6} {:>10} {:>10} {:>8}  {}", .indent = 0});
  return text;
}

std::string validation_json(const Validation& validation) {
  const Accuracy& accuracy = validation.accuracy;
  const std::vector<std::string> keys{"group", "rows", "mean_percent", "bias_percent",
                                      "worst_percent"};
  return json_text(
      {{"schema", 1},
       {"rows", validation.measurements.size()},
       {"time", errors_of(accuracy.time).renamed(keys)},
       {"kinds", errors_of(accuracy.kinds).renamed(keys)},
       {"gpus", errors_of(accuracy.gpus).renamed(keys)},
       {"memory", errors_of(accuracy.memory).renamed(keys)},
       {"rankings", rankings_of(accuracy).renamed(
                        {"job", "plans", "first_choice_percent", "best_of_three_percent"})}});
}

/// Predicted against measured time.
std::string validation_svg(const Validation& validation) {
  const bool brief = !of_training(validation);
  const auto in_unit = brief ? in_microseconds : in_seconds;
  const std::string_view unit = brief ? "µs" : "s";
  std::map<std::string, std::vector<ChartPoint>> sets;
  for (std::size_t i = 0; i < validation.measurements.size(); ++i) {
    const Measurement& row = validation.measurements[i];
    if (!row.time) continue;
    sets[row.labels.set].push_back(
        {in_unit(*row.time), in_unit(validation.forecasts[i].time), row_name(row)});
  }
  Chart chart{
      .title = fmt::format("Predicted against measured {} time",
                           !brief                                                   ? "iteration"
                           : validation.measurements[0].run.collective() != nullptr ? "collective"
                                                                                    : "kernel"),
      .x = {fmt::format("measured ({})", unit), Scale::kLog},
      .y = {fmt::format("predicted ({})", unit), Scale::kLog},
      .diagonal = true};
  for (auto& [set, points] : sets) chart.series.push_back({set, std::move(points)});
  return chart_svg(chart);
}

}  // namespace

std::string validation_csv(const Validation& validation) {
  const bool brief = !of_training(validation);
  std::vector<std::string> times;
  std::vector<std::string> memories;
  for (const auto& [time, memory] : validation.forecasts) {
    times.push_back(brief ? fmt::format("{:.3f}", in_microseconds(time))
                          : fmt::format("{:.6f}", in_seconds(time)));
    memories.push_back(fmt::format("{:.3f}", in_gibibytes(memory)));
  }
  CsvTable table = validation.table;
  table.set_column(brief ? "predicted_us" : "predicted_s", std::move(times));
  if (!brief) table.set_column("predicted_memory_gb", std::move(memories));
  std::string text = csv_line(table.columns);
  for (const CsvTable::Row& row : table.rows) text += csv_line(row.cells);
  return text;
}

Reports reports_of(const ValidateRequest& request, const Validation& validation, Notes& notes) {
  std::filesystem::path name = request.csv_path().filename();
  Reports reports{{{name, validation_csv(validation)}},
                  validation_table(validation, request.worst.value()) + note_lines(notes),
                  validation_json(validation)};
  if (request.plot)
    reports.files.push_back({name.replace_extension("svg"), validation_svg(validation)});
  return reports;
}

}  // namespace astra
