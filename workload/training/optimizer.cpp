#include "workload/training/optimizer.h"

#include "workload/compute/kernels.h"

namespace astra {

double shard_of(const Training& training, const Weights& weights) {
  return weights.dense / training.communicator(Axis::kDp).size +
         weights.routed / training.communicator(Axis::kExpertDp).size;
}

Time optimizer_time(const Training& training, const Weights& weights) {
  if (const auto& measured = training.measured[Operator::kOptimizer]) return measured->forward;
  // A 32-bit gradient is read for its norm and again for the update, which reads and writes the
  // master weight and two moments, and writes the 16-bit weight.
  constexpr double kUpdateBytes = 4 + 4 + 24 + 2;
  const Sharding sharding = training.plan.sharding;
  const double shard = shard_of(training, weights);
  const double updated = sharding == Sharding::kNone ? weights.total() : shard;
  const double cleared = sharding >= Sharding::kGradients ? shard : weights.total();
  const double cast = training.fp8() ? 4 * weights.total() : 0;
  const double bytes = kUpdateBytes * updated + training.stack.gradient_bytes * cleared + cast;
  return streaming_time(training.gpu, bytes * training.stack.pointwise_passes);
}

}  // namespace astra
