#pragma once

#include "workload/training/stages.h"

// How the ranks that work with the same weights share them.

namespace astra {

/// The ranks of a stage over which one copy of what is sharded is spread.
int shard_group(const Model& model, const TrainingPlan& plan, const ClusterShape& cluster);

/// Whether groups of this size divide the data-parallel ranks, and the experts' too.
bool shard_group_divides(const Model& model, const TrainingPlan& plan, int size);

/// A data-parallel group, cut both ways.
struct ShardGroups {
  Communicator shards;    ///< Neighbours, which hold one copy between them.
  Communicator replicas;  ///< The ranks that hold the same shard. Of size 1 but under HSDP.
};

/// For `Axis::kDp` or `Axis::kExpertDp`.
ShardGroups shard_groups(const Training& training, Axis axis);

/// A rank's share of `weights`, for whatever of them is sharded.
double shard_of(const Training& training, const Weights& weights);

/// The weights that a rank updates, and has the optimizer's state of.
double owned_weights(const Training& training, const Weights& weights);

/// In a pipeline, PyTorch's FSDP gathers the weights once, and lets whole gradients add up until
/// the last backward pass has ended.
bool stays_unsharded(const TrainingPlan& plan, const Stack& stack);

/// The plan's level, or the one that it comes down to during the passes.
inline Sharding sharding_in_passes(const Training& training) {
  return stays_unsharded(training.plan, training.stack) ? Sharding::kOptimizer
                                                        : training.plan.sharding;
}

/// Whether a rank updates only a shard of its weights, but keeps them whole for the iteration.
inline bool gathers_weights_once(Sharding sharding) {
  return sharding == Sharding::kOptimizer || sharding == Sharding::kGradients;
}

inline Collective gradient_collective(Sharding sharding) {
  return sharding == Sharding::kNone ? Collective::kAllReduce : Collective::kReduceScatter;
}

/// The bytes of one weight.
struct WeightFormat {
  double kept = 2;  ///< With the copies that its GEMMs need.
  double gathered = 2;
};

WeightFormat weight_format(const Training& training, LayerKind kind);

}  // namespace astra
