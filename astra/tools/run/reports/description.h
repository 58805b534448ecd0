#pragma once

#include <string>

#include "astra/report/sections/description.h"
#include "astra/tools/run/reports/report.h"

namespace astra {

/// Such as "TP 8, PP 4, DP 4, EP 1; 128 micro-batches, 1f1b".
std::string plan_line(const Report& report);

/// The job and its model, the cluster, and the compute.
Description run_description(const Report& report);

}  // namespace astra
