#pragma once

#include <string>

#include "network/routing/fabric_figures.h"
#include "network/topology/topology.h"

namespace astra {

std::string fabric_table(const Topology& topology, const FabricFigures& figures);
std::string fabric_json(const Topology& topology, const FabricFigures& figures);

/// Tier above tier. Of a large fabric, only the first GPUs and the switches above them.
std::string fabric_svg(const Topology& topology);
/// Every device and link, for Graphviz.
std::string fabric_dot(const Topology& topology);

}  // namespace astra
