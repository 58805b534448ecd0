#include "workload/training/layers/builder.h"
#include "workload/schedule/traits.h"

#include <algorithm>
#include <cmath>

namespace astra {
namespace {

Collective transpose_of(Collective collective) {
  if (collective == Collective::kAllGather) return Collective::kReduceScatter;
  return collective == Collective::kReduceScatter ? Collective::kAllGather : collective;
}

Transfer over_tp(Collective collective, double bytes) {
  return {collective, Bytes::nearest(bytes), Axis::kTp};
}

void scale(Actions& actions, double factor) {
  for (Action& action : actions) action.compute = action.compute.scaled(factor);
}

}  // namespace

LayerWorkBuilder::LayerWorkBuilder(const Training& training)
    : training_(training), straggler_factor_(slowest_of(training.plan.gpus)) {}

void LayerWorkBuilder::begin(Operator op, std::optional<Module> module) {
  const Recompute recompute = training_.plan.recompute;
  const bool within_mlp = module == Module::kActivation && recompute.has(Module::kMlp);
  operators_.push_back({op, module && (recompute.has(*module) || within_mlp)});
}

Time LayerWorkBuilder::gemm_duration(const Gemm& gemm) const {
  return gemm_time(training_.gpu, gemm).scaled(straggler_factor_);
}

Time LayerWorkBuilder::pointwise_duration(double bytes) const {
  return streaming_time(training_.gpu, bytes * training_.stack.pointwise_passes)
      .scaled(straggler_factor_);
}

void LayerWorkBuilder::add(Pass pass, Time compute, std::optional<Transfer> transfer,
                           bool overlapped) {
  if (transfer && training_.communicator(transfer->axis).size == 1) transfer.reset();
  if (!transfer && compute.is_zero()) return;
  OperatorWork& work = operators_.back();
  const bool forward = pass == Pass::kForward;
  (forward ? work.forward : work.backward)
      .push_back({work.op, pass, compute, transfer, overlapped && transfer, work.load});
  (forward ? work.forward_kernels : work.backward_kernels) +=
      (compute.is_zero() ? 0 : 1) + (transfer ? 1 : 0);
}

void LayerWorkBuilder::linear(const Linear& shape) {
  const auto [rows, inputs, outputs, split, batch, may_be_fp8] = shape;
  const Stack& stack = training_.stack;
  const bool fp8 = may_be_fp8 && training_.fp8();
  const Precision precision = fp8 ? training_.precision() : Precision::kBf16;
  const double weights = batch * inputs * outputs;
  const double accumulation = 2.0 * stack.gradient_bytes;
  const Time forward = gemm_duration({rows, outputs, inputs, batch, precision});
  const Time input = gemm_duration({rows, inputs, outputs, batch, precision});
  const Time weight = stack.fused_accumulation
                          ? gemm_duration({inputs, outputs, rows, batch, precision, accumulation})
                          : gemm_duration({inputs, outputs, rows, batch, precision}) +
                                streaming_time(training_.gpu, weights * (accumulation + 2));
  layer_.scratch += Bytes::nearest(2 * inputs * outputs);

  // An operand is read in 16 bits, and written twice in 8: as it is, and transposed.
  if (fp8) {
    const double shards = training_.sequence_parallel() ? training_.plan.tp : 1;
    const auto cast = [&](double width, Linear::Split sharded) {
      return streaming_time(training_.gpu, 4 * shape.batch * shape.rows * width /
                                               (shape.split == sharded ? shards : 1));
    };
    add(Pass::kForward, cast(inputs, Linear::Split::kColumns));
    add(Pass::kInputGradient, cast(outputs, Linear::Split::kRows));
  }
  if (split == Linear::Split::kColumns && training_.plan.tp > 1) {
    column_parallel(shape, forward, input, weight);
  } else if (split == Linear::Split::kRows && training_.plan.tp > 1) {
    row_parallel(shape, forward, input, weight);
  } else {
    add(Pass::kForward, forward);
    add(Pass::kWeightGradient, weight);
    add(Pass::kInputGradient, input);
  }
}

/// With TP overlap, the GEMM works on each rank's shard while the next is on its way; the last
/// shard's part has nothing beside it.
Time LayerWorkBuilder::overlappable_part(Time compute) const {
  return training_.plan.overlap_tp ? compute - compute / training_.plan.tp : Time();
}

void LayerWorkBuilder::gather_then(Pass pass, Time compute, const Transfer& gather) {
  const Time hiding = overlappable_part(compute);
  if (pass != Pass::kForward) add(pass, compute - hiding);
  add(pass, hiding, gather, !hiding.is_zero());
  if (pass == Pass::kForward) add(pass, compute - hiding);
}

void LayerWorkBuilder::column_parallel(const Linear& shape, Time forward, Time input, Time weight) {
  const double elements = shape.rows * shape.inputs;
  const bool sharded = training_.sequence_parallel();
  const Transfer gather =
      over_tp(Collective::kAllGather, elements * (shape.may_be_fp8 && training_.fp8() ? 1 : 2));
  const Transfer reduce =
      over_tp(sharded ? Collective::kReduceScatter : Collective::kAllReduce, 2 * elements);
  if (sharded) {
    gather_then(Pass::kForward, forward, gather);
  } else {
    add(Pass::kForward, forward);
  }

  const bool hides = training_.stack.hides_input_gradient || training_.plan.overlap_tp;
  if (hides && !traits_of(training_.plan.chosen_schedule()).splits_backward) {
    add(Pass::kWeightGradient, weight, reduce, true);
  } else {
    add(Pass::kWeightGradient, weight);
    add(Pass::kInputGradient, {}, reduce);
  }
  // Only a shard of the input was kept, and the weights' gradient needs it whole.
  add(Pass::kInputGradient, input, sharded ? std::optional(gather) : std::nullopt, hides);
}

void LayerWorkBuilder::row_parallel(const Linear& shape, Time forward, Time input, Time weight) {
  const double elements = shape.rows * shape.outputs;
  add(Pass::kWeightGradient, weight);
  if (!training_.sequence_parallel()) {
    add(Pass::kForward, forward, over_tp(Collective::kAllReduce, 2 * elements));
    add(Pass::kInputGradient, input);
    return;
  }
  const Time hiding = overlappable_part(forward);
  add(Pass::kForward, forward - hiding);
  add(Pass::kForward, hiding, over_tp(Collective::kReduceScatter, 2 * elements), !hiding.is_zero());
  gather_then(Pass::kInputGradient, input,
              over_tp(Collective::kAllGather, elements * (training_.fp8() ? 1 : 2)));
}

void LayerWorkBuilder::pointwise(double forward_bytes, double backward_bytes, int kernels) {
  OperatorWork& work = operators_.back();
  add(Pass::kForward, pointwise_duration(forward_bytes / kernels) * kernels);
  add(Pass::kInputGradient, pointwise_duration(backward_bytes / kernels) * kernels);
  work.forward_kernels += kernels - 1;
  work.backward_kernels += kernels - 1;
}

void LayerWorkBuilder::host_round_trip(int kernels) {
  add(Pass::kForward, microseconds(training_.stack.launch_us * kernels));
}

void LayerWorkBuilder::exchange(Collective collective, double bytes, Axis axis) {
  const Bytes size = Bytes::nearest(bytes);
  add(Pass::kForward, {}, Transfer{collective, size, axis});
  add(Pass::kInputGradient, {}, Transfer{transpose_of(collective), size, axis});
}

void LayerWorkBuilder::custom(Action forward, Action backward, int kernels) {
  for (const Action& action : {forward, backward}) {
    add(action.pass, action.compute.scaled(straggler_factor_), action.transfer, action.overlapped);
  }
  operators_.back().forward_kernels += kernels - 1;
  operators_.back().backward_kernels += kernels - 1;
}

void LayerWorkBuilder::keep(double bytes) {
  (operators_.back().recomputed ? layer_.recomputed : layer_.kept) += Bytes::nearest(bytes);
}

void LayerWorkBuilder::keep_unless_full(double bytes) {
  const bool full = training_.plan.recompute == Recompute::full();
  (full ? layer_.recomputed : layer_.kept) += Bytes::nearest(bytes);
}

bool LayerWorkBuilder::apply_measurement(OperatorWork& work) const {
  const std::optional<MeasuredTime>& measured = training_.measured[work.op];
  if (!measured) return false;
  const double ratio = measured->forward / compute_of(work.forward);
  scale(work.forward, ratio);
  scale(work.backward,
        measured->backward ? *measured->backward / compute_of(work.backward) : ratio);
  return true;
}

void LayerWorkBuilder::charge_overlap(Actions& actions) const {
  for (Action& action : actions) {
    if (!action.overlapped || !action.transfer) continue;
    action.compute += training_.slowdown(action.compute, training_.rough_time(*action.transfer));
  }
}

/// The host launches kernels ahead of the GPU, so a pass takes the longer of their two times. Its
/// pace is uneven, which rounds the corner: the 4-norm stands for the maximum.
void LayerWorkBuilder::wait_for_host(Actions& actions, int kernels) const {
  const Time compute = compute_of(actions);
  Time busy = compute;
  for (const Action& action : actions) {
    if (!action.transfer) continue;
    const Time traffic = training_.rough_time(*action.transfer);
    busy += action.overlapped ? std::max(Time(), traffic - action.compute) : traffic;
  }
  const double ratio = microseconds(training_.stack.launch_us * kernels) / busy;
  const double stretch = std::sqrt(std::hypot(1, ratio * ratio));
  scale(actions, 1 + (stretch - 1) * (busy / compute));
}

LayerWork LayerWorkBuilder::finish() && {
  int forward_kernels = 0;
  int backward_kernels = 0;
  bool measured = false;
  Actions reversed;
  for (OperatorWork& work : operators_) {
    measured = apply_measurement(work) || measured;
    charge_overlap(work.forward);
    charge_overlap(work.backward);
    layer_.forward.insert(layer_.forward.end(), work.forward.begin(), work.forward.end());
    reversed.insert(reversed.end(), work.backward.begin(), work.backward.end());
    forward_kernels += work.forward_kernels;
    backward_kernels += work.backward_kernels;
    if (!work.recomputed) continue;
    layer_.backward.insert(layer_.backward.end(), work.forward.begin(), work.forward.end());
    backward_kernels += work.forward_kernels;
  }
  layer_.backward.insert(layer_.backward.end(), reversed.rbegin(), reversed.rend());
  // A measured time already holds its launch.
  if (!measured) {
    wait_for_host(layer_.forward, forward_kernels);
    wait_for_host(layer_.backward, backward_kernels);
  }
  scale(layer_.forward, training_.plan.compute_scale);
  scale(layer_.backward, training_.plan.compute_scale);
  return std::move(layer_);
}

}  // namespace astra
