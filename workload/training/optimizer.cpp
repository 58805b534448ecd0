#include "workload/training/optimizer.h"

#include <algorithm>

#include "workload/compute/kernels.h"
#include "workload/training/offload.h"
#include "workload/training/sharding.h"

namespace astra {
namespace {

/// Muon keeps a 32-bit master weight and one moment. The embedding and the head stay with Adam.
double state_bytes(const Training& training, const ModelWork& work, const Chunk& layers) {
  constexpr int kMuonBytes = 8;
  const int adam = training.stack.optimizer_bytes;
  double sum = 0;
  for (const auto [kind, count] : layers) {
    const bool by_muon = training.plan.optimizer == Optimizer::kMuon && !is_table(kind);
    sum += (by_muon ? std::min(kMuonBytes, adam) : adam) *
           owned_weights(training, work[kind].weights * count);
  }
  return sum;
}

/// Five Newton-Schulz steps X = aX + (bA + cAA)X, where A = XX' is the smaller of the two squares.
Time orthogonalisation_time(const Accelerator& gpu, const Matrices& matrix) {
  constexpr int kSteps = 5;
  const auto [narrow, wide] = std::minmax(matrix.rows, matrix.columns);
  return (gemm_time(gpu, {narrow, narrow, wide}) + gemm_time(gpu, {narrow, narrow, narrow}) +
          gemm_time(gpu, {narrow, wide, narrow})) *
         kSteps;
}

/// Whole matrices are dealt out among the ranks of a shard group, so the busiest has the mean load
/// or the largest matrix. Each TP rank gathers a cut matrix's 32-bit update, and does all the work.
void add_orthogonalisation(const Training& training, const ModelWork& work, const Chunk& layers,
                           OptimizerStep& step) {
  Time mean;
  Time largest;
  for (const auto [kind, count] : layers) {
    if (is_table(kind)) continue;
    for (const Matrices& matrix : work[kind].matrices) {
      const double all = matrix.count * count;
      const double own = owned_weights(training, matrix.routed ? Weights{0, all} : Weights{all, 0});
      const Time each = orthogonalisation_time(training.gpu, matrix);
      mean += each.scaled(own);
      largest = std::max(largest, each);
      if (matrix.cut_by_tp) step.gathered += Bytes::nearest(4 * own * matrix.rows * matrix.columns);
    }
  }
  step.on_gpu += std::max(mean, largest);
}

}  // namespace

OptimizerStep optimizer_step(const Training& training, const ModelWork& work, const Chunk& layers) {
  const TrainingPlan& plan = training.plan;
  if (const auto& measured = training.measured[Operator::kOptimizer]) {
    return {.on_gpu = measured->forward.scaled(plan.compute_scale)};
  }
  const Weights weights = weights_of(layers, work);
  const double owned = owned_weights(training, weights);
  // A 32-bit gradient is read for its norm and again for the update, which reads and writes the
  // state, and writes the 16-bit weight.
  const double update = (4 + 2) * owned + 2 * state_bytes(training, work, layers);
  const double cleared = plan.sharding >= Sharding::kGradients ? owned : weights.total();
  const double quantised = plan.sharding >= Sharding::kParameters ? owned : weights.total();
  const double offloaded = plan.offloaded_optimizer;
  const double bytes = 4 * owned + (1 - offloaded) * update +
                       training.stack.gradient_bytes * cleared +
                       (training.fp8() ? 4 * quantised : 0);
  OptimizerStep step{.on_gpu =
                         streaming_time(training.gpu, bytes * training.stack.pointwise_passes)};
  if (plan.optimizer == Optimizer::kMuon) add_orthogonalisation(training, work, layers, step);
  step.on_gpu = step.on_gpu.scaled(plan.compute_scale);
  if (offloaded > 0) {
    // The gradients' way out, the update and the weights' way back overlap.
    step.on_host = std::max(copy_time(training.gpu, Bytes::nearest(4 * offloaded * owned)),
                            host_memory_time(training.cluster, Bytes::nearest(offloaded * update)));
  }
  return step;
}

Bytes optimizer_state(const Training& training, const ModelWork& work, const Chunk& layers) {
  return Bytes::nearest((1 - training.plan.offloaded_optimizer) *
                        state_bytes(training, work, layers));
}

}  // namespace astra
