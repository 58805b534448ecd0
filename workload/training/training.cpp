#include "workload/training/training.h"

#include <algorithm>
#include <cmath>

namespace astra {

Communicator Training::communicator(Axis axis) const {
  const int inner = plan.cp_by_heads();
  const bool hierarchical = plan.has_hierarchical_cp();
  switch (axis) {
    case Axis::kTp: return {Cause::kTp, 1, plan.tp};
    case Axis::kCp: return {Cause::kCp, plan.tp, plan.cp};
    case Axis::kDp: return {Cause::kDp, plan.tp, plan.cp * plan.dp()};
    case Axis::kCpHeads:
      return hierarchical ? Communicator{Cause::kCp, plan.tp, inner} : Communicator{};
    case Axis::kCpRing:
      return hierarchical ? Communicator{Cause::kCp, plan.tp * inner, plan.cp / inner}
                          : Communicator{};
    default: break;
  }
  if (!model.experts) return {};
  const int etp = plan.expert_tp();
  if (axis == Axis::kExpertTp) return {Cause::kTp, 1, etp};
  if (axis == Axis::kEp) return {Cause::kEp, etp, plan.ep};
  return {Cause::kDpEp, etp * plan.ep, plan.expert_dp()};
}

Time Training::rough_time(const Transfer& transfer) const {
  constexpr double kUsualShare = 0.8;
  constexpr Time kUsualLatency = nanoseconds(30'000);
  const auto [cause, stride, size, worker] = communicator(transfer.axis);
  if (size == 1) return {};
  const int per_domain = std::max(1, cluster.gpus_per_domain / stride);
  Rate rate = cluster.nvlink;
  if (size > per_domain) {
    // A ring leaves a domain once, through all its members' NICs.
    const int nics = transfer.collective == Collective::kAllToAll ? 1 : per_domain;
    Rate network = cluster.nic * nics / cluster.gpus_per_nic;
    // Of an all-to-all, the slices for a rank's own domain stay off its NIC.
    if (transfer.collective == Collective::kAllToAll)
      network = network * (size - 1) / (size - per_domain);
    rate = per_domain == 1 || rate.is_zero() ? network : std::min(rate, network);
  }
  if (rate.is_zero()) return {};
  return kUsualLatency +
         transfer.size.scaled(bus_factor(transfer.collective, size) / kUsualShare) / rate;
}

Time Training::slowdown(Time compute, Time traffic) const {
  return std::min(compute, traffic).scaled(stack.overlap_slowdown);
}

double vocabulary_rows(const Training& training) {
  constexpr double kMultiple = 128;
  return kMultiple * std::ceil(training.model.vocab / kMultiple / training.plan.tp);
}

}  // namespace astra
