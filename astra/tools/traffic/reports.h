#pragma once

#include <string>

#include "astra/run/traffic.h"

namespace astra {

/// Both need at least one flow.
std::string flows_table(const NetworkLog& log, const Topology& topology, const Settings& settings);
std::string flows_json(const NetworkLog& log, const Topology& topology, const Settings& settings);

}  // namespace astra
