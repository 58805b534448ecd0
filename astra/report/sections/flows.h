#pragma once

#include <string>
#include <vector>

#include "astra/run/traffic.h"

namespace astra {

/// The last two need at least one flow.
std::string flows_csv(const std::vector<FlowResult>& results);
std::string flows_table(const NetworkLog& log, const Topology& topology, const Settings& settings);
std::string flows_json(const NetworkLog& log, const Topology& topology, const Settings& settings);

}  // namespace astra
