#include "workload/training/experts/dispatcher.h"

#include <algorithm>
#include <memory>

#include "workload/training/experts/routing.h"

namespace astra {

TokenChoice token_choice(const Experts& experts) {
  return {experts.count, experts.top_k, experts.groups, experts.top_groups};
}

int dispatch_sms(const Training& training) {
  const TrainingPlan& plan = training.plan;
  const DispatcherTraits& row = traits_of(plan.dispatcher);
  if (!row.kernels) return 0;
  const bool in_domain = plan.ep * plan.expert_tp() <= training.cluster.gpus_per_domain;
  return std::min(plan.dispatch_sms.value_or(in_domain ? row.sms_in_domain : row.sms_across),
                  training.gpu.processors);
}

bool dispatches_fp8(const TrainingPlan& plan) {
  return plan.fp8_dispatch && traits_of(plan.dispatcher).sends_fp8;
}

TokenTransfers token_transfers(const Training& training, const Experts& experts,
                               const ExpertLoads& loads, double tokens, double width) {
  const TrainingPlan& plan = training.plan;
  const DispatcherTraits& row = traits_of(plan.dispatcher);
  if (row.gathers) {
    const Bytes all = Bytes::nearest(2 * width * tokens * plan.ep);
    return {{Collective::kAllGather, all, Axis::kEp}, {Collective::kReduceScatter, all, Axis::kEp}};
  }
  // Only a sender that copies first sends its padding.
  const double copies =
      tokens * experts.top_k * (row.copies_first() ? loads.mean : std::min(1.0, loads.mean));
  const auto transfer = [&](Exchange::Direction direction, Precision precision) {
    const double token_bytes = width * format_of(precision).bytes();
    Transfer result{Collective::kAllToAll, Bytes::nearest(copies * token_bytes), Axis::kEp};
    if (!row.kernels && loads.ranks.empty()) return result;
    Exchange exchange{direction, loads.ranks, row.kernels};
    if (row.kernels) {
      exchange.processors = dispatch_sms(training);
      exchange.choice = token_choice(experts);
      exchange.token_bytes = token_bytes;
      result.gpu_share = static_cast<double>(exchange.processors) / training.gpu.processors;
    }
    result.exchange = std::make_shared<const Exchange>(std::move(exchange));
    return result;
  };
  return {transfer(Exchange::Direction::kDispatch,
                   dispatches_fp8(plan) ? Precision::kFp8Block : Precision::kBf16),
          transfer(Exchange::Direction::kCombine, Precision::kBf16)};
}

}  // namespace astra
