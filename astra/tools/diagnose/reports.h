#pragma once

#include <string>

#include "astra/measured/fleet/diagnosis.h"
#include "astra/report/sections/fleet_format.h"

// A fleet's diagnosis, with SuperBench's keys and rounding.

namespace astra {

/// The defective nodes, with their reasons and the figures that the rules read.
std::string defective_nodes_text(const Fleet& fleet, const Diagnosis& diagnosis,
                                 FleetFormat format);

/// Every node, with its verdict and all its values.
std::string all_nodes_text(const Fleet& fleet, const Diagnosis& diagnosis, FleetFormat format);

}  // namespace astra
