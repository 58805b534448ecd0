#include "workload/training/training_plan.h"

#include <algorithm>
#include <numeric>

#include "workload/schedule/traits.h"

namespace astra {

int TrainingPlan::expert_tp() const {
  return etp.value_or(std::gcd(tp, std::max(1, gpus / pp / ep)));
}

Schedule TrainingPlan::chosen_schedule() const {
  return schedule != nullptr ? schedule : default_schedule(chunks);
}

std::int64_t TrainingPlan::virtual_stages() const {
  return std::int64_t{pp} * chunks * traits_of(chosen_schedule()).folds();
}

bool TrainingPlan::pairs_passes() const {
  if (ep == 1) return false;
  const ScheduleTraits& traits = traits_of(chosen_schedule());
  return traits.always_pairs ||
         (overlap_ep && recompute != Recompute::full() && micro_batches() > 1 &&
          traits.may_pair != nullptr && traits.may_pair({pp, chunks, micro_batches()}));
}

}  // namespace astra
