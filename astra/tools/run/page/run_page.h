#pragma once

#include <string>

#include "astra/tools/run/reports/report.h"

namespace astra {

/// report.html of one run.
std::string run_page(const RunResult& run);

}  // namespace astra
