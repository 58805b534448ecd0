#include "astra/tools/summarize/reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "astra/report/text/spreadsheet.h"

namespace astra {
namespace {

constexpr int kFleetSchema = 1;

Spreadsheet sheet_of(SummaryTable table, const Fleet& fleet, const FleetSummary& summary) {
  Spreadsheet sheet;
  if (table == SummaryTable::kStatistics) {
    sheet.columns = {"category", "metric", "statistics", "values"};
    for (const auto& entry : summary.statistics) {
      sheet.rows.push_back({entry.category, entry.series, entry.name, entry.value});
    }
  } else if (table == SummaryTable::kOutliers) {
    sheet.columns = {"node", "metric", "value", "lower_fence", "upper_fence", "extreme"};
    for (const auto& entry : summary.outliers) {
      sheet.rows.push_back({fleet.nodes[entry.node], fleet.metrics[entry.metric], entry.value,
                            entry.lower_fence, entry.upper_fence, entry.is_extreme});
    }
  } else {
    sheet.columns = {"metric"};
    for (std::size_t i = 0; i < summary.correlated.size(); ++i) {
      sheet.columns.push_back(summary.correlated[i]);
      std::vector<SheetCell>& row = sheet.rows.emplace_back(1, SheetCell(summary.correlated[i]));
      row.insert(row.end(), summary.correlation[i].begin(), summary.correlation[i].end());
    }
  }
  return sheet;
}

/// A table for each category.
std::string statistics_markdown(const FleetSummary& summary) {
  std::vector<std::pair<std::string, Spreadsheet>> sections;
  for (const auto& entry : summary.statistics) {
    auto section = std::ranges::find_if(
        sections, [&](const auto& other) { return other.first == entry.category; });
    if (section == sections.end()) {
      section = sections.insert(section, {entry.category, {{"metric", "statistics", "values"}}});
    }
    section->second.rows.push_back({entry.series, entry.name, entry.value});
  }
  std::string text;
  for (const auto& [category, sheet] : sections) {
    text += fmt::format("## {}\n{}\n", markdown_text(category), markdown_of(sheet));
  }
  return text;
}

}  // namespace

std::string fleet_summary_text(const Fleet& fleet, const FleetSummary& summary, FleetFormat format,
                               std::optional<SummaryTable> only) {
  if (format == FleetFormat::kCsv) {
    return sheet_csv(sheet_of(only.value_or(SummaryTable::kStatistics), fleet, summary));
  }
  std::string text;
  for (const auto& [name, table] : kSummaryTables) {
    if (only.value_or(table) != table) continue;
    const Spreadsheet sheet = sheet_of(table, fleet, summary);
    if (format == FleetFormat::kJson) {
      text += fmt::format(",\n\"{}\": {}", name, json_list(json_rows(sheet, "null")));
    } else if (format == FleetFormat::kJsonLines) {
      for (const std::string& object : json_rows(sheet, "null")) {
        text += fmt::format(R"({{"schema": {}, "table": "{}", {})", kFleetSchema, name,
                            object.substr(1));
        text += '\n';
      }
    } else if (table == SummaryTable::kStatistics) {
      text += statistics_markdown(summary);
    } else {
      text +=
          fmt::format("## {}\n{}\n", table == SummaryTable::kOutliers ? "Outliers" : "Correlation",
                      sheet.rows.empty() ? "None.\n" : markdown_of(sheet));
    }
  }
  return format == FleetFormat::kJson ? fmt::format("{{\"schema\": {}{}}}\n", kFleetSchema, text)
                                      : text;
}

}  // namespace astra
