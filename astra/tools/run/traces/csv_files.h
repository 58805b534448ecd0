#pragma once

#include <string>
#include <vector>

#include "astra/tools/run/insight/communication.h"
#include "network/usage/link_usage.h"
#include "system/result/record.h"

namespace astra {

/// The run must have been watched in full, for the peaks.
std::string links_csv(const LinkUsage& links);
std::string traffic_matrix_csv(const LinkUsage& links);
std::string collectives_csv(const Record& record, const std::vector<CollectiveCall>& calls);

}  // namespace astra
