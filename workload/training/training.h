#pragma once

#include <cstdint>
#include <vector>

#include "system/core/cluster.h"
#include "system/program/program.h"
#include "workload/compute/accelerator.h"
#include "workload/compute/operators.h"
#include "workload/model/model.h"
#include "workload/training/stack.h"

namespace astra {

/// The groups that a rank belongs to, in the order of a lowered program's communicators.
/// Context-parallel ranks hold the same weights, so kDp spans CP and DP.
enum class Axis : std::uint8_t {
  kTp,
  kCp,
  kDp,
  kExpertTp,
  kEp,
  kExpertDp,
  kCpHeads,  ///< Under hierarchical CP, the neighbours that exchange heads,
  kCpRing,   ///< and the ring that joins their groups.
};
inline constexpr int kAxes = 6;  ///< Those up to kExpertDp.
inline constexpr int kAllAxes = 8;

struct Transfer {
  Collective collective;
  Bytes size;
  Axis axis;
  /// Who sends what to whom, where it carries tokens to experts or back.
  std::shared_ptr<const Exchange> exchange;
  /// The share of the GPU that its kernels hold, if that is not the stack's usual.
  std::optional<double> gpu_share;
};

/// A model under a plan that can run, on given hardware and software.
struct Training {
  const Model& model;
  const TrainingPlan& plan;
  const Accelerator& gpu;
  const Stack& stack;
  const ClusterShape& cluster;
  const OperatorTimes& measured;

  Communicator communicator(Axis axis) const;

  /// Expert layers need sequence parallelism wherever there is TP.
  bool sequence_parallel() const {
    return plan.tp > 1 && (plan.sequence_parallel || model.experts.has_value());
  }
  Precision precision() const { return gpu.supported(plan.precision); }
  /// Whether GEMMs take operands of 8 bits or fewer.
  bool fp8() const { return format_of(precision()).is_quantised(); }
  /// Transformer Engine overlaps no TP traffic in 4 bits.
  bool overlaps_tp() const { return plan.overlap_tp && format_of(precision()).bits >= 8; }
  /// Of one micro-batch, on one context-parallel rank.
  double tokens() const { return static_cast<double>(plan.micro_batch) * plan.sequence / plan.cp; }

  /// A transfer's time at the links' usual rate. A run takes it from the backend; this serves
  /// a text workload, which is written without one.
  Time rough_time(const Transfer& transfer) const;
  /// What a transfer in the background takes from the compute beside it.
  double gpu_share(const Transfer& transfer) const {
    return transfer.gpu_share.value_or(stack.overlap_slowdown);
  }
  /// What `compute` loses to traffic that runs beside it for `traffic`.
  Time slowdown(Time compute, Time traffic) const;
};

/// One rank's part of the vocabulary, which Megatron pads to a multiple of 128.
double vocabulary_rows(const Training& training);

/// How many keys a query sees on average, under the causal mask and any window.
double mean_keys(const Attention& attention, int sequence);

/// The arithmetic that training on one token needs, without recomputation or masked attention.
double flops_per_token(const Model& model, int sequence);
/// The same within the plan's documents.
double flops_per_token(const Model& model, const TrainingPlan& plan);
/// As Megatron counts it, for which a query sees half its text whatever the window or indexer.
double megatron_flops_per_token(const Model& model, const TrainingPlan& plan);

}  // namespace astra
