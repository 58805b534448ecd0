#pragma once

#include <string>

#include "network/usage/link_usage.h"
#include "system/collective/planner.h"
#include "system/result/record.h"

namespace astra {

/// The run must have been watched in full, for the peaks.
std::string links_csv(const LinkUsage& links);
std::string traffic_matrix_csv(const LinkUsage& links);
/// Each collective and message of the watched ranks. Warns if there are too many to list.
std::string collectives_csv(const Record& record, Planner& planner, Notes& notes);

}  // namespace astra
