#pragma once

#include "workload/training/layer_work.h"

// The host runs the framework and launches kernels ahead of the GPU.

namespace astra {

/// The host's time for each kind of call.
struct HostCosts {
  explicit HostCosts(const Training& training);

  Time launch;  ///< An operator of the framework, with its kernel and its node in the autograd
                ///< graph.
  Time module;  ///< A pass through a linear layer, beyond its launches.
  Time kernel;  ///< One more kernel from within a library.
};

/// Replaces the launches of the actions that CUDA graphs capture by one for each graph.
void capture_graphs(GraphScope graphs, const HostCosts& host, bool has_experts, Actions& pass);

/// Adds the GPU's waits that come of the host's uneven pace, though it keeps up on average.
void add_uneven_pace(Actions& pass);

}  // namespace astra
