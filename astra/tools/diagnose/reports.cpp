#include "astra/tools/diagnose/tool.h"

#include <fmt/format.h>

#include <set>
#include <vector>

#include <string>
#include "astra/measured/fleet/diagnosis.h"
#include "astra/report/sections/fleet_format.h"
#include "astra/report/table/formats.h"

// A fleet's diagnosis, with SuperBench's keys and rounding.

namespace astra {
namespace {

std::string comma_list(const std::set<std::string>& texts) {
  return fmt::format("{}", fmt::join(texts, ","));
}

std::string diagnosis_text(const Table& table, FleetFormat format) {
  constexpr std::string_view kAbsent = R"("N/A")";
  if (format == FleetFormat::kCsv) return csv_of(table, kFleetNumberFormat);
  if (format == FleetFormat::kMarkdown) return markdown_of(table);
  return format == FleetFormat::kJson ? json_list(table, kAbsent) + '\n'
                                      : json_lines(table, kAbsent);
}

/// The defective nodes, with their reasons and the figures that the rules read.
std::string defective_nodes_text(const Fleet& fleet, const Diagnosis& diagnosis,
                                 FleetFormat format) {
  Table table{.columns = {"index", "Category", "Defective Details"}};
  if (format == FleetFormat::kJson) {
    table.columns = {"index", "diagnosis/category", "diagnosis/issue_details"};
  }
  for (const auto& [metric, is_variance] : diagnosis.columns) {
    table.columns.emplace_back(fleet.metrics[metric], is_variance ? Unit::kChange : Unit::kNumber);
  }
  for (const DefectiveNode& node : diagnosis.defective) {
    std::vector<double> figures = node.figures;
    for (std::size_t i = 0; i < figures.size(); ++i) {
      if (diagnosis.columns[i].is_variance) figures[i] = rounded_as("{:.10f}", figures[i]);
    }
    table.rows.push_back(with_figures(
        {fleet.nodes[node.node], comma_list(node.categories), comma_list(node.reasons)}, figures));
  }
  return diagnosis_text(table, format);
}

/// Every node, with its verdict and all its values.
std::string all_nodes_text(const Fleet& fleet, const Diagnosis& diagnosis, FleetFormat format) {
  Table table{.columns = {"index", "Accept", "Number Of Issues", "Category", "Defective Details"}};
  if (format == FleetFormat::kJson) {
    table.columns = {"index", "diagnosis/accept", "diagnosis/issue_num", "diagnosis/category",
                     "diagnosis/issue_details"};
  }
  table.columns.insert(table.columns.end(), fleet.metrics.begin(), fleet.metrics.end());
  for (std::size_t node = 0; node < fleet.nodes.size(); ++node) {
    table.rows.push_back(with_figures({fleet.nodes[node], true, 0, {}, {}}, fleet.values[node]));
  }
  for (const DefectiveNode& node : diagnosis.defective) {
    table.rows[node.node] = with_figures({fleet.nodes[node.node], false, node.reasons.size(),
                                          comma_list(node.categories), comma_list(node.reasons)},
                                         fleet.values[node.node]);
  }
  return diagnosis_text(table, format);
}

}  // namespace

Reports reports_of(const DiagnoseRequest& request, const DiagnoseResult& result, Notes& /*notes*/) {
  const auto& [format, fleet, diagnosis] = result;
  const auto text_of = request.all ? all_nodes_text : defective_nodes_text;
  Reports reports =
      fleet_reports(text_of(fleet, diagnosis, format), "diagnosis_summary", format, request.output);
  reports.once_shown =
      [count = fmt::format("Defective nodes: {} of {}.", diagnosis.defective.size(),
                           fleet.nodes.size())](Context& context) { context.tell(count); };
  return reports;
}

}  // namespace astra
