#pragma once

#include "system/core/cluster.h"
#include "workload/trace/chakra/trace.h"

namespace astra::chakra {

/// The trace as a program of `gpus` ranks, which must be its own count unless it has one rank.
/// The cluster's rates only help to choose among the orders that the graph allows.
Program lower(const Trace& trace, int gpus, const ClusterShape& cluster, Notes& notes);

/// The trace with every duration multiplied by `factor`.
Trace scaled(Trace trace, double factor);

}  // namespace astra::chakra
