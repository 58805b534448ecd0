#include "workload/training/sharding.h"

#include "workload/training/plan_check.h"

namespace astra {

bool shard_group_divides(const Model& model, const TrainingPlan& plan, int size) {
  const int ranks = plan.cp * plan.dp();
  return ranks % size == 0 && (!model.experts || plan.expert_dp() % (ranks / size) == 0);
}

int shard_group(const Model& model, const TrainingPlan& plan, const ClusterShape& cluster) {
  const int ranks = plan.cp * plan.dp();
  if (plan.sharding == Sharding::kNone) return ranks;
  if (plan.shard_group || plan.sharding != Sharding::kHybrid)
    return plan.shard_group.value_or(ranks);
  // The largest that fits in a domain, or else the smallest that shards anything.
  int chosen = 1;
  for (const int size : divisors(ranks)) {
    if (!shard_group_divides(model, plan, size)) continue;
    if (chosen == 1 || size * plan.tp <= cluster.gpus_per_domain) chosen = size;
  }
  return chosen;
}

ShardGroups shard_groups(const Training& training, Axis axis) {
  const TrainingPlan& plan = training.plan;
  const Communicator all = training.communicator(axis);
  const int copies = plan.cp * plan.dp() / shard_group(training.model, plan, training.cluster);
  if (all.size == 1 || copies == 1) return {all, {}};
  const int shards = all.size / copies;
  return {{all.cause, all.stride, shards}, {all.cause, all.stride * shards, copies}};
}

double shard_of(const Training& training, const Weights& weights) {
  return weights.dense / shard_groups(training, Axis::kDp).shards.size +
         weights.routed / shard_groups(training, Axis::kExpertDp).shards.size;
}

double owned_weights(const Training& training, const Weights& weights) {
  return training.plan.sharding == Sharding::kNone ? weights.total() : shard_of(training, weights);
}

bool stays_unsharded(const TrainingPlan& plan, const Stack& stack) {
  return plan.pp > 1 && plan.sharding >= Sharding::kParameters &&
         stack.defaults.sharding >= Sharding::kParameters;
}

// As Megatron's --fp8-param-gather and Transformer Engine keep them.
WeightFormat weight_format(const Training& training, LayerKind kind) {
  const Precision precision = training.precision();
  const NumberFormat format = format_of(precision);
  if (!format.is_quantised() || is_table(kind)) return {};
  // The input's gradient takes the transpose, for which only Blackwell needs no second copy, and
  // then only with one scale a tensor.
  const bool one_copy =
      !format.scales_blocks && training.gpu.supported(Precision::kMxfp8) == Precision::kMxfp8;
  const double quantised = (one_copy ? 1 : 2) * format.bytes();
  // Only a sharded optimizer writes quantised weights itself, and not yet those of 4 bits.
  if (training.plan.sharding == Sharding::kNone || format.bits < 8) return {2 + quantised};
  // Microscaled rows and columns differ, so each rank makes both from 16 bits, which arrive in the
  // gradients' buffer.
  const bool from_16_bits =
      precision == Precision::kMxfp8 && training.plan.sharding < Sharding::kParameters;
  return {quantised, from_16_bits ? 2.0 : 1.0};
}

}  // namespace astra
