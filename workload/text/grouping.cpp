#include "workload/text/grouping.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace astra {
namespace {

Degrees degrees_of(const TextWorkload& workload, int gpus) {
  const bool has_stages =
      workload.policy == Policy::kTransformer || workload.policy == Policy::kCustomized;
  if (workload.pp > 1 && !has_stages) {
    throw InputError(workload.header,
                     "this policy spans all GPUs and has no pipeline; set pp to 1, "
                     "or use HYBRID_TRANSFORMER");
  }
  const std::int64_t replica = std::int64_t{workload.tp} * workload.pp;
  if (gpus % replica != 0) {
    throw InputError(
        workload.header,
        fmt::format("TP {} x PP {} does not divide the job's {} GPUs; change a degree, "
                    "or use a multiple of {} GPUs, such as {}",
                    workload.tp, workload.pp, gpus, replica,
                    divide_up<std::int64_t>(gpus, replica) * replica));
  }
  const int dp = static_cast<int>(gpus / replica);
  if (dp % workload.ep != 0) {
    throw InputError(
        workload.header,
        fmt::format("EP {} does not divide DP {} ({} GPUs / TP {} / PP {}); change EP, or "
                    "use a multiple of {} GPUs",
                    workload.ep, dp, gpus, workload.tp, workload.pp, replica * workload.ep));
  }
  return {gpus, workload.tp, workload.pp, dp, workload.ep};
}

}  // namespace

Grouping::Grouping(const TextWorkload& workload, int gpus, int gpus_per_node, Notes& notes)
    : degrees_(degrees_of(workload, gpus)),
      gpus_per_server_(std::min(gpus_per_node, gpus / degrees_.pp)),
      by_label_(workload.rows.size() * kPasses) {
  bool warned = false;
  for (int index = 0; index < std::ssize(by_label_); ++index) {
    const Label label{index / kPasses, static_cast<Pass>(index % kPasses)};
    const Row& row = workload.rows[label.layer];
    if (!row[label.pass].collective) continue;
    const std::optional<Communicator> span = span_of(workload, label);
    if (!span) {
      if (std::exchange(warned, true)) continue;
      notes.warn({workload.header.file, row.line},
                 "the policy gives a collective in this row no GPUs to span, so it and any like it "
                 "are not run");
      continue;
    }
    const auto known = std::ranges::find(communicators_, *span);
    by_label_[index] = static_cast<int>(known - communicators_.begin());
    if (known == communicators_.end()) communicators_.push_back(*span);
  }
}

std::optional<Communicator> Grouping::span_of(const TextWorkload& workload,
                                              const Label& label) const {
  const Row& row = workload.rows[label.layer];
  const auto [gpus, tp, pp, dp, ep] = degrees_;
  switch (row[label.pass].scope) {
    case Scope::kEp: return {{Cause::kEp, tp, ep}};
    case Scope::kDpEp: return {{Cause::kDpEp, tp * ep, dp / ep}};
    case Scope::kDp: return {{Cause::kDp, tp, dp}};
    case Scope::kTpEp: return {{Cause::kEp, 1, tp * ep}};
    case Scope::kStage: return {{Cause::kOther, 1, tp * dp}};
    case Scope::kPolicy: break;
  }

  // Under every policy, activations count as TP traffic and weight gradients as DP traffic.
  const bool weights = label.pass == Pass::kWeightGradient;
  const Cause cause = weights ? Cause::kDp : Cause::kTp;
  const int stage = gpus / pp;
  const auto everyone_if = [&](bool runs) {
    return runs ? std::optional(Communicator{cause, 1, stage}) : std::nullopt;
  };
  switch (row.policy) {
    case Policy::kTransformer: return {{cause, weights ? tp : 1, weights ? dp : tp}};
    case Policy::kModel: return everyone_if(!weights);
    case Policy::kDlrm: return everyone_if(weights || label.layer == 0);
    case Policy::kDataModel:
    case Policy::kModelData: break;
    default: return everyone_if(weights);
  }
  if (stage % gpus_per_server_ != 0) {
    throw InputError(
        workload.header,
        fmt::format("this policy needs whole servers of {} GPUs, and the job has {}; use "
                    "a multiple of {}",
                    gpus_per_server_, stage, gpus_per_server_));
  }
  const bool within_server = weights == (row.policy == Policy::kModelData);
  return within_server ? Communicator{cause, 1, gpus_per_server_}
                       : Communicator{cause, gpus_per_server_, stage / gpus_per_server_};
}

}  // namespace astra
