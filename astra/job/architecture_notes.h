#pragma once

#include "system/core/error.h"
#include "workload/model/model.h"
#include "workload/training/training_plan.h"

namespace astra {

/// Says which of the model's layers no measured run has checked, and how the plan's documents
/// are priced.
void note_architecture(const Model& model, const TrainingPlan& plan, Notes& notes);

}  // namespace astra
