#pragma once

#include "workload/training/stages.h"

namespace astra {

/// Between a GPU and its host's memory. The two directions do not slow each other.
inline Time copy_time(const Accelerator& gpu, Bytes size) {
  constexpr double kUsualShare = 0.8;
  return size.scaled(1 / kUsualShare) / gpu.host_bandwidth;
}

/// For the host's cores to read or write `size` for each GPU of a node.
inline Time host_memory_time(const ClusterShape& cluster, Bytes size) {
  constexpr Rate kTwoSockets = gigabytes_per_second(300);
  return size * cluster.gpus_per_node / kTwoSockets;
}

/// What a forward pass through a chunk sends to the host, and its backward pass takes back: the
/// activations of those of its layers that are among the first `offloaded_layers` of the stage.
Bytes offloaded_activations(const TrainingPlan& plan, const ModelWork& work, const Stages& stages,
                            int stage, int chunk);

}  // namespace astra
