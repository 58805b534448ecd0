#pragma once

#include <string>
#include <vector>

#include "workload/model/model.h"
#include "workload/training/training_plan.h"

namespace astra {

/// A plan in the terms of Megatron-LM's command line. The model's own flags are not among them.
struct MegatronFlags {
  std::vector<std::string> flags;    ///< Each with its values, ready for a shell.
  std::vector<std::string> missing;  ///< The plan's choices for which it has none.
};

MegatronFlags megatron_flags(const Model& model, const TrainingPlan& plan);

}  // namespace astra
