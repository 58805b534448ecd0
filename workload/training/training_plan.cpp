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

}  // namespace astra
