#include "astra/report/sections/fleet.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "astra/report/text/spreadsheet.h"
#include "astra/report/text/text_output.h"

namespace astra {
namespace {

constexpr int kFleetSchema = 1;

std::string comma_list(const std::set<std::string>& texts) {
  return fmt::format("{}", fmt::join(texts, ","));
}

std::string diagnosis_text(const Spreadsheet& sheet, FleetFormat format) {
  if (format == FleetFormat::kCsv) return sheet_csv(sheet);
  if (format == FleetFormat::kMarkdown) return markdown_of(sheet);
  const std::vector<std::string> objects = json_rows(sheet, json_string(kNotAvailable));
  return format == FleetFormat::kJson ? json_list(objects) + '\n' : json_lines(objects);
}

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

std::string fleet_jsonl(const Fleet& fleet) {
  Spreadsheet sheet{fleet.metrics};
  sheet.columns.insert(sheet.columns.begin(), "node");
  for (std::size_t node = 0; node < fleet.nodes.size(); ++node) {
    std::vector<SheetCell>& row = sheet.rows.emplace_back(1, SheetCell(fleet.nodes[node]));
    row.insert(row.end(), fleet.values[node].begin(), fleet.values[node].end());
  }
  return json_lines(json_rows(sheet, "null"));
}

std::string defective_nodes_text(const Fleet& fleet, const Diagnosis& diagnosis,
                                 FleetFormat format) {
  Spreadsheet sheet{{"index", "Category", "Defective Details"}};
  if (format == FleetFormat::kJson) {
    sheet.columns = {"index", "diagnosis/category", "diagnosis/issue_details"};
  }
  for (const auto& column : diagnosis.columns)
    sheet.columns.push_back(fleet.metrics[column.metric]);
  for (const DefectiveNode& node : diagnosis.defective) {
    std::vector<SheetCell> row{fleet.nodes[node.node], comma_list(node.categories),
                               comma_list(node.reasons)};
    for (std::size_t i = 0; i < node.figures.size(); ++i) {
      const double figure = node.figures[i];
      if (diagnosis.columns[i].is_variance) {
        row.emplace_back(Variance{rounded_as("{:.10f}", figure)});
      } else {
        row.emplace_back(figure);
      }
    }
    sheet.rows.push_back(std::move(row));
  }
  return diagnosis_text(sheet, format);
}

std::string all_nodes_text(const Fleet& fleet, const Diagnosis& diagnosis, FleetFormat format) {
  Spreadsheet sheet{{"index", "Accept", "Number Of Issues", "Category", "Defective Details"}};
  if (format == FleetFormat::kJson) {
    sheet.columns = {"index", "diagnosis/accept", "diagnosis/issue_num", "diagnosis/category",
                     "diagnosis/issue_details"};
  }
  sheet.columns.insert(sheet.columns.end(), fleet.metrics.begin(), fleet.metrics.end());
  for (const std::string& node : fleet.nodes) {
    sheet.rows.push_back({node, true, 0.0, kNoFigure, kNoFigure});
  }
  for (const DefectiveNode& node : diagnosis.defective) {
    sheet.rows[node.node] = {fleet.nodes[node.node], false,
                             static_cast<double>(node.reasons.size()), comma_list(node.categories),
                             comma_list(node.reasons)};
  }
  for (std::size_t node = 0; node < fleet.nodes.size(); ++node) {
    std::vector<SheetCell>& row = sheet.rows[node];
    row.insert(row.end(), fleet.values[node].begin(), fleet.values[node].end());
  }
  return diagnosis_text(sheet, format);
}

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
