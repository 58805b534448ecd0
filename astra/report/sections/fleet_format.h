#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "astra/report/table/table.h"
#include "astra/request/fleet_fields.h"
#include "astra/request/form/tool.h"
#include "system/input/text/names.h"

namespace astra {

/// The forms in which SuperBench writes a diagnosis or a summary.
enum class FleetFormat : std::uint8_t { kJsonLines, kJson, kCsv, kMarkdown };

/// A format's first name is its files' ending.
inline constexpr auto kFleetFormats =
    std::to_array<Named<FleetFormat>>({{"jsonl", FleetFormat::kJsonLines},
                                       {"json", FleetFormat::kJson},
                                       {"csv", FleetFormat::kCsv},
                                       {"md", FleetFormat::kMarkdown},
                                       {"markdown", FleetFormat::kMarkdown}});

inline constexpr std::string_view kFleetNumberFormat = "{:.15g}";

/// Empty for `kNoFigure`.
Cell figure_cell(double figure);
/// `row`, and after it a cell for each figure.
Table::Row with_figures(Table::Row row, const std::vector<double>& figures);

/// An object a line, with `absent` for an empty cell.
std::string json_lines(const Table& table, std::string_view absent = "null");
/// The same as a list.
std::string json_list(const Table& table, std::string_view absent = "null");

/// What --format and --json ask for.
inline FleetFormat chosen_format(const Field<FleetFormat>& format,
                                 const FleetOutputFields& output) {
  if (!output.json) return format.value();
  if (format.get().value_or(FleetFormat::kJson) == FleetFormat::kJson) return FleetFormat::kJson;
  throw InputError("--json and --format each say what to print; keep one");
}

/// Prints `text`, and with -o also saves it, under `stem` and the format's ending.
inline Reports fleet_reports(const std::string& text, const std::string& stem, FleetFormat format,
                             const FleetOutputFields& output) {
  Reports reports{.table = text, .json = text, .receipt = Reports::Receipt::kNone};
  if (output.path.given())
    reports.files = {{stem + '.' + std::string(name_of(kFleetFormats, format)), text}};
  return reports;
}

}  // namespace astra
