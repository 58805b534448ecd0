#include "workload/training/training.h"

#include <algorithm>

namespace astra {

Communicator Training::communicator(Axis axis) const {
  switch (axis) {
    case Axis::kTp: return {Cause::kTp, 1, plan.tp};
    case Axis::kCp: return {Cause::kCp, plan.tp, plan.cp};
    case Axis::kDp: return {Cause::kDp, plan.tp, plan.cp * plan.dp()};
    default: break;
  }
  if (!model.experts) return {};
  const int etp = plan.expert_tp();
  if (axis == Axis::kExpertTp) return {Cause::kTp, 1, etp};
  if (axis == Axis::kEp) return {Cause::kEp, etp, plan.ep};
  return {Cause::kDpEp, etp * plan.ep, plan.expert_dp()};
}

Time Training::rough_time(const Transfer& transfer) const {
  constexpr double kUsualShare = 0.75;
  const auto [cause, stride, size] = communicator(transfer.axis);
  if (size == 1) return {};
  const int per_domain = std::max(1, cluster.gpus_per_domain / stride);
  Rate rate = cluster.nvlink;
  if (size > per_domain) {
    // A ring leaves a domain once, through all its members' NICs.
    const int nics = transfer.collective == Collective::kAllToAll ? 1 : per_domain;
    const Rate network = cluster.nic * nics / cluster.gpus_per_nic;
    rate = per_domain == 1 || rate.is_zero() ? network : std::min(rate, network);
  }
  if (rate.is_zero()) return {};
  return transfer.size.scaled(bus_factor(transfer.collective, size) / kUsualShare) / rate;
}

Time Training::slowdown(Time compute, Time traffic) const {
  return std::min(compute, traffic).scaled(stack.overlap_slowdown);
}

double mean_keys(const Attention& attention, int sequence) {
  const double all = sequence / 2.0;
  const double window = std::min(attention.window, sequence);
  const double windowed = window - window * window / (2 * sequence);
  return all + attention.windowed_share * (windowed - all);
}

double flops_per_token(const Model& model, int sequence) {
  // Looking a row up in a table is no arithmetic; a tied table also makes the logits.
  const double looked_up = model.learned_positions + (model.tied_embeddings ? 0 : model.vocab);
  const double weights =
      static_cast<double>(active_parameter_count(model)) - looked_up * model.hidden;
  const Attention& attention = model.attention;
  const double scores = mean_keys(attention, sequence) * model.layers * attention.heads *
                        (attention.head_dim + attention.value_dim);
  return 6 * (weights + scores);
}

}  // namespace astra
