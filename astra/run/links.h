#pragma once

#include "astra/run/simulate.h"
#include "network/usage/link_usage.h"

namespace astra {

/// What the links carried in a watched run with these settings.
LinkUsage link_usage_of(const Result& result, const Topology& topology, const Settings& settings);

}  // namespace astra
