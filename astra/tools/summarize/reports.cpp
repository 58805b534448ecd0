#include "astra/tools/summarize/tool.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include <optional>
#include <string>
#include "astra/report/table/formats.h"

// A fleet's summary, with SuperBench's keys and rounding.

namespace astra {
namespace {

constexpr int kFleetSchema = 1;

Table summary_table(SummaryTable which, const Fleet& fleet, const FleetSummary& summary) {
  Table table;
  if (which == SummaryTable::kStatistics) {
    table.columns = {"category", "metric", "statistics", "values"};
    for (const auto& [category, series, name, value] : summary.statistics) {
      table.rows.push_back({category, series, name, figure_cell(value)});
    }
  } else if (which == SummaryTable::kOutliers) {
    table = {"Outliers", {"node", "metric", "value", "lower_fence", "upper_fence", "extreme"}};
    for (const auto& entry : summary.outliers) {
      table.rows.push_back({fleet.nodes[entry.node], fleet.metrics[entry.metric],
                            figure_cell(entry.value), figure_cell(entry.lower_fence),
                            figure_cell(entry.upper_fence), entry.is_extreme});
    }
  } else {
    table = {"Correlation", {"metric"}};
    for (std::size_t i = 0; i < summary.correlated.size(); ++i) {
      table.columns.emplace_back(summary.correlated[i]);
      table.rows.push_back(with_figures({summary.correlated[i]}, summary.correlation[i]));
    }
  }
  return table;
}

std::string markdown_section(const Table& table) {
  return fmt::format("## {}\n{}\n", markdown_text(table.title),
                     table.rows.empty() ? "None.\n" : markdown_of(table));
}

/// A section for each category.
std::string statistics_markdown(const FleetSummary& summary) {
  std::vector<Table> tables;
  for (const auto& [category, series, name, value] : summary.statistics) {
    auto table = std::ranges::find(tables, category, &Table::title);
    if (table == tables.end()) {
      table = tables.insert(table, {category, {"metric", "statistics", "values"}});
    }
    table->rows.push_back({series, name, figure_cell(value)});
  }
  std::string text;
  for (const Table& table : tables) text += markdown_section(table);
  return text;
}

/// All three tables, or `only` one. CSV holds one, by default the statistics.
std::string fleet_summary_text(const Fleet& fleet, const FleetSummary& summary, FleetFormat format,
                               std::optional<SummaryTable> only) {
  if (format == FleetFormat::kCsv) {
    return csv_of(summary_table(only.value_or(SummaryTable::kStatistics), fleet, summary),
                  kFleetNumberFormat);
  }
  std::string text;
  for (const auto& [name, which] : kSummaryTables) {
    if (only.value_or(which) != which) continue;
    Table table = summary_table(which, fleet, summary);
    if (format == FleetFormat::kJson) {
      text += fmt::format(",\n\"{}\": {}", name, json_list(table));
    } else if (format == FleetFormat::kJsonLines) {
      table.columns.insert(table.columns.begin(), {"schema", "table"});
      for (Table::Row& row : table.rows) row.insert(row.begin(), {kFleetSchema, name});
      text += json_lines(table);
    } else {
      text += which == SummaryTable::kStatistics ? statistics_markdown(summary)
                                                 : markdown_section(table);
    }
  }
  return format == FleetFormat::kJson ? fmt::format("{{\"schema\": {}{}}}\n", kFleetSchema, text)
                                      : text;
}

}  // namespace

Reports reports_of(const SummarizeRequest& request, const SummarizeResult& result,
                   Notes& /*notes*/) {
  const auto& [format, fleet, summary] = result;
  return fleet_reports(fleet_summary_text(fleet, summary, format, request.table.get()),
                       "results_summary", format, request.output);
}

}  // namespace astra
