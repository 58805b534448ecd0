#include "astra/tools/diagnose/reports.h"

#include <fmt/format.h>

#include <set>
#include <utility>
#include <vector>

#include "astra/report/text/spreadsheet.h"
#include "astra/report/text/text_output.h"

namespace astra {
namespace {

std::string comma_list(const std::set<std::string>& texts) {
  return fmt::format("{}", fmt::join(texts, ","));
}

std::string diagnosis_text(const Spreadsheet& sheet, FleetFormat format) {
  if (format == FleetFormat::kCsv) return sheet_csv(sheet);
  if (format == FleetFormat::kMarkdown) return markdown_of(sheet);
  const std::vector<std::string> objects = json_rows(sheet, json_string(kNotAvailable));
  return format == FleetFormat::kJson ? json_list(objects) + '\n' : json_lines(objects);
}

}  // namespace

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

}  // namespace astra
