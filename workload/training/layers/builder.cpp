#include "workload/training/layers/builder.h"

#include <algorithm>
#include <array>

#include "workload/schedule/traits.h"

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

/// Under TorchTitan's policy, which of a block's GEMMs run again: the keys' projection, the
/// attention's output, and one of a gated MLP's two up projections. It keeps no quantised one.
double share_rerun_per_operator(Operator op, bool quantised) {
  switch (op) {
    case Operator::kQkv: return quantised ? 1 : 1.0 / 6;
    case Operator::kAttentionOutput: return 1;
    case Operator::kMlpUp: return quantised ? 1 : 0.5;
    default: return 0;
  }
}

}  // namespace

LayerWorkBuilder::LayerWorkBuilder(const Training& training)
    : training_(training), host_(training), straggler_factor_(slowest_of(training.plan.gpus)) {}

void LayerWorkBuilder::begin(Operator op, std::optional<Module> module,
                             std::optional<Module> within) {
  const Recompute recompute = training_.plan.recompute;
  double share = 0;
  if ((module && recompute.covers(*module)) || (within && recompute.covers(*within))) {
    share = 1;
  } else if (recompute.has(Module::kPerOperator)) {
    share = share_rerun_per_operator(op, training_.fp8());
  }
  operators_.push_back({op, share});
}

Time LayerWorkBuilder::gemm_duration(const Gemm& gemm) const {
  const bool one_by_one = gemm.grouped && !training_.plan.fused_experts;
  const Time starts = one_by_one ? streaming_time(training_.gpu, 0).scaled(gemm.batch) : Time();
  return gemm_time(training_.gpu, gemm).scaled(straggler_factor_) + starts;
}

Time LayerWorkBuilder::pointwise_duration(double bytes) const {
  // Rotating positions and sorting tokens have kernels of their own, which waste no pass.
  const Operator op = operators_.back().op;
  const bool fused = op == Operator::kQkv || op == Operator::kCombine;
  const Stack& stack = training_.stack;
  const double passes = (fused ? 1 : stack.pointwise_passes) * stack.overhead();
  return streaming_time(training_.gpu, bytes * passes).scaled(straggler_factor_);
}

void LayerWorkBuilder::add(Pass pass, Time compute, std::optional<Transfer> transfer,
                           bool overlapped) {
  if (transfer && training_.communicator(transfer->axis).size == 1) transfer.reset();
  if (!transfer && compute.is_zero()) return;
  OperatorWork& work = operators_.back();
  const int launches = (compute.is_zero() ? 0 : 1) + (transfer ? 1 : 0);
  (pass == Pass::kForward ? work.forward : work.backward)
      .push_back({work.op, pass, compute, transfer, overlapped && transfer, work.load,
                  host_.launch * launches});
}

/// To the operator's latest action of that pass.
void LayerWorkBuilder::add_launch(Pass pass, Time host) {
  OperatorWork& work = operators_.back();
  Actions& actions = pass == Pass::kForward ? work.forward : work.backward;
  const auto latest = std::ranges::find(actions.rbegin(), actions.rend(), pass, &Action::pass);
  if (latest != actions.rend()) latest->launch += host;
}

double LayerWorkBuilder::operand_bytes(const Linear& shape) const {
  return shape.may_be_fp8 ? format_of(training_.precision()).bytes() : 2;
}

/// An operand is read in 16 bits and written twice: by rows, and by columns for the weights'
/// gradient.
void LayerWorkBuilder::add_casts(const Linear& shape) {
  const double each = 2 + 2 * operand_bytes(shape);
  const double shards = training_.sequence_parallel() ? training_.plan.tp : 1;
  const auto cast = [&](Pass pass, double width, Linear::Split sharded) {
    const double elements =
        shape.batch * shape.rows * width / (shape.split == sharded ? shards : 1);
    add(pass, streaming_time(training_.gpu, each * elements).scaled(straggler_factor_));
    if (shape.grouped) add_launch(pass, host_.kernel.scaled(shape.batch));
  };
  cast(Pass::kForward, shape.inputs, Linear::Split::kColumns);
  cast(Pass::kInputGradient, shape.outputs, Linear::Split::kRows);
}

void LayerWorkBuilder::linear(const Linear& shape) {
  const auto [rows, inputs, outputs, split, batch, may_be_fp8, grouped, casts] = shape;
  const Stack& stack = training_.stack;
  const Precision precision = may_be_fp8 ? training_.precision() : Precision::kBf16;
  const double accumulation = 2.0 * stack.gradient_bytes;
  const Time forward = gemm_duration({rows, outputs, inputs, batch, precision, 2, grouped});
  const Time input = gemm_duration({rows, inputs, outputs, batch, precision, 2, grouped});
  Time weight = gemm_duration({inputs, outputs, rows, batch, precision,
                               stack.fused_accumulation ? accumulation : 2, grouped});
  if (!stack.fused_accumulation) {
    weight += streaming_time(training_.gpu, batch * inputs * outputs * (accumulation + 2));
  }
  layer_.scratch += Bytes::nearest(2 * inputs * outputs);
  if (training_.plan.optimizer == Optimizer::kMuon) {
    const double tp = training_.plan.tp;
    layer_.matrices.push_back({split == Linear::Split::kRows ? tp * inputs : inputs,
                               split == Linear::Split::kColumns ? tp * outputs : outputs, batch,
                               grouped, split != Linear::Split::kNone && tp > 1});
  }

  if (casts && format_of(precision).is_quantised()) add_casts(shape);
  if (split == Linear::Split::kColumns && training_.plan.tp > 1) {
    column_parallel(shape, forward, input, weight);
  } else if (split == Linear::Split::kRows && training_.plan.tp > 1) {
    row_parallel(shape, forward, input, weight);
  } else {
    add(Pass::kForward, forward);
    add(Pass::kWeightGradient, weight);
    add(Pass::kInputGradient, input);
  }
  add_launch(Pass::kForward, host_.module);
  add_launch(Pass::kInputGradient, host_.module);
  // Unless they are fused, each expert's GEMM is a launch.
  if (!grouped || training_.plan.fused_experts) return;
  for (const Pass pass : {Pass::kForward, Pass::kInputGradient, Pass::kWeightGradient}) {
    add_launch(pass, host_.kernel.scaled(batch));
  }
}

/// With TP overlap, the GEMM works on each rank's shard while the next is on its way; the last
/// shard's part has nothing beside it.
Time LayerWorkBuilder::overlappable_part(Time compute) const {
  return training_.overlaps_tp() ? compute - compute / training_.plan.tp : Time();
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
  const Transfer gather = over_tp(Collective::kAllGather, elements * operand_bytes(shape));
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
  // Blocks that are scaled by rows cannot be transposed, so both copies travel.
  const int copies = shape.may_be_fp8 && format_of(training_.precision()).scales_blocks ? 2 : 1;
  gather_then(Pass::kInputGradient, input,
              over_tp(Collective::kAllGather, elements * copies * operand_bytes(shape)));
}

void LayerWorkBuilder::pointwise(double forward_bytes, double backward_bytes, int kernels) {
  for (const auto& [pass, bytes] :
       {std::pair{Pass::kForward, forward_bytes}, {Pass::kInputGradient, backward_bytes}}) {
    add(pass, pointwise_duration(bytes / kernels) * kernels);
    add_launch(pass, host_.launch * (kernels - 1));
  }
}

void LayerWorkBuilder::host_round_trip(int kernels) {
  OperatorWork& work = operators_.back();
  work.forward.push_back({.op = work.op, .pass = Pass::kForward, .stall = host_.launch * kernels});
}

void LayerWorkBuilder::exchange(Collective collective, double bytes, Axis axis) {
  const Bytes size = Bytes::nearest(bytes);
  add(Pass::kForward, {}, Transfer{collective, size, axis});
  add(Pass::kInputGradient, {}, Transfer{transpose_of(collective), size, axis});
}

void LayerWorkBuilder::custom(const Action& forward, const Action& backward, int kernels) {
  for (const Action& action : {forward, backward}) {
    add(action.pass, action.compute.scaled(straggler_factor_), action.transfer, action.overlapped);
    add_launch(action.pass, host_.launch * (kernels - 1));
  }
}

void LayerWorkBuilder::keep(double bytes) {
  const double share = operators_.back().recomputed;
  layer_.recomputed += Bytes::nearest(share * bytes);
  layer_.kept += Bytes::nearest((1 - share) * bytes);
}

void LayerWorkBuilder::keep_unless_full(double bytes) {
  const bool full = training_.plan.recompute == Recompute::full();
  (full ? layer_.recomputed : layer_.kept) += Bytes::nearest(bytes);
}

void LayerWorkBuilder::apply_measurement(OperatorWork& work, Time forward, Time backward) const {
  const std::optional<MeasuredTime>& measured = training_.measured[work.op];
  if (!measured) return;
  const double ratio = forward.is_zero() ? 1 : measured->forward / forward;
  scale(work.forward, ratio);
  scale(work.backward,
        measured->backward && !backward.is_zero() ? *measured->backward / backward : ratio);
}

LayerWork LayerWorkBuilder::finish() && {
  // An operator may be written down in several parts, which share its measured time.
  std::array<std::pair<Time, Time>, kOperators.size()> modelled{};
  for (const OperatorWork& work : operators_) {
    auto& [forward, backward] = modelled[static_cast<std::size_t>(work.op)];
    forward += compute_of(work.forward);
    backward += compute_of(work.backward);
  }
  Actions reversed;
  for (OperatorWork& work : operators_) {
    const auto [forward, backward] = modelled[static_cast<std::size_t>(work.op)];
    apply_measurement(work, forward, backward);
    layer_.forward.insert(layer_.forward.end(), work.forward.begin(), work.forward.end());
    reversed.insert(reversed.end(), work.backward.begin(), work.backward.end());
    if (work.recomputed == 0) continue;
    scale(work.forward, work.recomputed);
    layer_.backward.insert(layer_.backward.end(), work.forward.begin(), work.forward.end());
  }
  layer_.backward.insert(layer_.backward.end(), reversed.rbegin(), reversed.rend());
  const bool has_experts = std::ranges::count(operators_, Operator::kRouter, &OperatorWork::op) > 0;
  for (Actions* pass : {&layer_.forward, &layer_.backward}) {
    capture_graphs(training_.plan.graphs, host_, has_experts, *pass);
    add_uneven_pace(*pass);
    for (Action& action : *pass) {
      action.compute = action.compute.scaled(training_.plan.compute_scale);
      action.launch = action.launch.scaled(training_.plan.compute_scale);
      action.stall = action.stall.scaled(training_.plan.compute_scale);
    }
  }
  return std::move(layer_);
}

}  // namespace astra
