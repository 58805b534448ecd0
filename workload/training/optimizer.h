#pragma once

#include "workload/training/layer_work.h"

namespace astra {

/// One step of Adam on a rank that works with `weights`, of which it may own only a shard.
Time optimizer_time(const Training& training, const Weights& weights);

/// The weights whose optimizer state a rank holds if that is sharded.
double shard_of(const Training& training, const Weights& weights);

/// Whether a rank updates only a shard of its weights, but keeps them whole for the iteration.
inline bool gathers_weights_once(Sharding sharding) {
  return sharding == Sharding::kOptimizer || sharding == Sharding::kGradients;
}

inline Collective gradient_collective(Sharding sharding) {
  return sharding == Sharding::kNone ? Collective::kAllReduce : Collective::kReduceScatter;
}

}  // namespace astra
