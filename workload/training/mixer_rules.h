#pragma once

#include "workload/model/model.h"
#include "workload/schedule/requirement.h"
#include "workload/training/training_plan.h"

namespace astra {

/// Whether TP and CP divide the heads of every mixer of the model.
bool mixers_divide(const Model& model, const TrainingPlan& plan, const Requirement& need);

}  // namespace astra
