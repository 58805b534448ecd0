#pragma once

#include <string>

#include "astra/tools/run/result.h"

namespace astra {

std::string summary_json(const RunResult& run);
/// SimAI's layout: its ns-3 mode's, or its closed form's shorter one.
std::string end_to_end_csv(const RunResult& run, const std::string& name);
std::string terminal_table(const RunResult& run);

/// report.html.
std::string run_page(const RunResult& run);

}  // namespace astra
