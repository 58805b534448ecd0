#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "astra/tools/run/reports/report.h"

namespace astra {

/// The findings, the critical path and the what-ifs of a report that has an explanation.
std::string explanation_table(const Report& report);

/// Adds "findings" and, if the report has an explanation, "critical_path" and "what_ifs".
void add_insight_json(nlohmann::ordered_json& summary, const Report& report);

}  // namespace astra
