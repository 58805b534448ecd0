#pragma once

#include "workload/training/training.h"

namespace astra {

/// What a prediction for a model with experts assumes of their routing and their dispatcher.
void note_expert_caveats(const Model& model, const TrainingPlan& plan, Notes& notes);

}  // namespace astra
