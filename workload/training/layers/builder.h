#pragma once

#include "workload/compute/kernels.h"
#include "workload/training/layers/host.h"

namespace astra {

/// One rank's part of a linear layer: `batch` matrices, each of which takes `rows` tokens.
struct Linear {
  /// By TP. A column-parallel layer gathers its input, and a row-parallel one reduces its output.
  enum class Split : std::uint8_t { kNone, kColumns, kRows };

  double rows;
  double inputs;
  double outputs;
  Split split = Split::kNone;
  double batch = 1;
  bool may_be_fp8 = true;
  bool grouped = false;  ///< The matrices are experts'.
  bool casts = true;     ///< Kernels of their own quantise its input and its output's gradient.
};

/// Writes down a layer operator by operator, in forward order, and derives its backward pass.
class LayerWorkBuilder {
 public:
  explicit LayerWorkBuilder(const Training& training);

  /// Starts an operator, which is recomputed if the plan covers its `module`, or that `within`
  /// which it lies.
  void begin(Operator op, std::optional<Module> module = std::nullopt,
             std::optional<Module> within = std::nullopt);

  /// The operator's compute from here on differs by these factors among a stage's ranks.
  void set_load(std::shared_ptr<const std::vector<double>> load) {
    operators_.back().load = std::move(load);
  }

  /// With its gradients, and the TP collectives around them.
  void linear(const Linear& shape);
  /// Memory-bound kernels, by the least bytes that they could move in each direction.
  void pointwise(double forward_bytes, double backward_bytes, int kernels = 1);
  /// The GPU waits while the host reads a result back and launches this many kernels.
  void host_round_trip(int kernels);
  /// A blocking collective, and its transpose in the backward pass.
  void exchange(Collective collective, double bytes, Axis axis);
  /// Compute that may hide a transfer, in each direction.
  void custom(const Action& forward, const Action& backward, int kernels);

  /// The operator leaves this much for the backward pass, unless it is recomputed.
  void keep(double bytes);
  /// The same for what only a whole layer's recomputation frees.
  void keep_unless_full(double bytes);
  void keep_always(double bytes) { layer_.kept += Bytes::nearest(bytes); }
  void add_weights(const Weights& weights) { layer_.weights += weights; }

  LayerWork finish() &&;

 private:
  struct OperatorWork {
    Operator op;
    double recomputed;  ///< The share of its forward pass that runs again.
    Actions forward;
    Actions backward;  ///< Last first.
    std::shared_ptr<const std::vector<double>> load;
  };

  Time gemm_duration(const Gemm& gemm) const;
  Time pointwise_duration(double bytes) const;
  Time overlappable_part(Time compute) const;
  void add(Pass pass, Time compute, std::optional<Transfer> transfer = {}, bool overlapped = false);
  void add_launch(Pass pass, Time host);
  void add_casts(const Linear& shape);
  double operand_bytes(const Linear& shape) const;
  void gather_then(Pass pass, Time compute, const Transfer& gather);
  void column_parallel(const Linear& shape, Time forward, Time input, Time weight);
  void row_parallel(const Linear& shape, Time forward, Time input, Time weight);
  void apply_measurement(OperatorWork& work, Time forward, Time backward) const;

  const Training& training_;
  HostCosts host_;
  double straggler_factor_;  ///< The slowest GPU's times over the mean.
  std::vector<OperatorWork> operators_;
  LayerWork layer_;
};

}  // namespace astra
