#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "network/routing/fabric_figures.h"
#include "network/topology/topology.h"

namespace astra {

/// One line each, for the head of a table.
std::string cluster_line(const Topology& topology);
std::string transport_line(const Topology& topology, std::string_view backend = "");

/// The settings in force, defaults among them.
nlohmann::ordered_json topology_json(const Topology& topology);

std::string fabric_table(const Topology& topology, const FabricFigures& figures);
std::string fabric_json(const Topology& topology, const FabricFigures& figures);

/// Tier above tier. Of a large fabric, only the first GPUs and the switches above them.
std::string fabric_svg(const Topology& topology);
/// Every device and link, for Graphviz.
std::string fabric_dot(const Topology& topology);

}  // namespace astra
