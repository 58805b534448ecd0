#pragma once

#include <string>
#include <string_view>

#include "astra/report/sections/fleet_format.h"
#include "astra/request/fleet_fields.h"
#include "astra/request/form/tool.h"

namespace astra {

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
