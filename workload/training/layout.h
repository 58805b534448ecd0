#pragma once

#include <string_view>
#include <vector>

#include "workload/model/model.h"
#include "workload/schedule/requirement.h"
#include "workload/training/training_plan.h"

// How many of a model's layers each virtual stage has.

namespace astra {

/// Reads a layout in Megatron's notation, such as "Et*3|(tt|)*29,m|L", into the plan. A plan with
/// one chunk a stage gets as many as the layout has for its PP.
void set_layout(std::string_view text, const Model& model, TrainingPlan& plan);

/// Gives the plan the chunks that its layout has for its PP and schedule, if that is a whole
/// number.
void fit_chunks_to_layout(TrainingPlan& plan);

/// Whether the plan says itself where the model is cut.
inline bool has_own_cuts(const TrainingPlan& plan) {
  return !plan.layout.empty() || plan.first_stage_layers || plan.last_stage_layers;
}

/// Whether those cuts suit the model and the pipeline.
bool own_cuts_fit(const Model& model, const TrainingPlan& plan, const Requirement& need);

/// In the model's order. Where the plan does not say and the layers do not divide evenly, the last
/// is spared what its loss is worth, then the first one layer, then those before the last.
std::vector<int> layers_by_virtual_stage(const Model& model, const TrainingPlan& plan);

}  // namespace astra
