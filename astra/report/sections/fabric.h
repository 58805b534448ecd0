#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "network/topology/topology.h"

namespace astra {

/// One line each, for the head of a table.
std::string cluster_line(const Topology& topology);
std::string transport_line(const Topology& topology, std::string_view backend = "");

/// The settings in force, defaults among them.
nlohmann::ordered_json topology_json(const Topology& topology);

}  // namespace astra
