#pragma once

#include "network/topology/topology.h"
#include "system/input/json_input.h"

namespace astra {

/// The "packet" object of our topology JSON.
RoceSettings read_roce_json(const JsonValue& packet);

/// Applies SimAI.conf to `topology`, and names the keys that have no effect.
void apply_simai_conf(const TextFile& file, Topology& topology, Notes& notes);

}  // namespace astra
