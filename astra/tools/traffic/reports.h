#pragma once

#include <string>

#include "astra/run/settings_parts.h"
#include "astra/run/traffic.h"

namespace astra {

/// Both need at least one flow.
std::string flows_table(const NetworkLog& log, const Topology& topology, const Method& method);
std::string flows_json(const NetworkLog& log, const Topology& topology, const Method& method);

}  // namespace astra
