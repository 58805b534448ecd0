#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "network/topology/topology.h"
#include "system/result/network_log.h"

// What the backend saw of flows, packets and ports.
// The first two add nothing for a log that has no packets.

namespace astra {

void add_packets_json(nlohmann::ordered_json& summary, const NetworkLog& log,
                      const Topology& topology);
std::string packets_lines(const NetworkLog& log);
std::string flows_csv(const std::vector<FlowResult>& results);
/// A line for each port and each interval in which it was active.
std::string ports_csv(const NetworkLog& log);

}  // namespace astra
