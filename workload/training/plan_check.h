#pragma once

#include <optional>
#include <string>

#include "workload/model/model.h"
#include "workload/training/training_plan.h"

namespace astra {

/// Whether the plan can run. Memory is not considered.
bool is_legal(const Model& model, const TrainingPlan& plan);

/// Why it cannot, if so.
std::optional<std::string> plan_fault(const Model& model, const TrainingPlan& plan);

/// The plan on the same GPUs that can run and differs least in its degrees and batches.
TrainingPlan nearest_legal(const Model& model, const TrainingPlan& plan);

/// Throws an InputError that says why the plan cannot run, and offers the nearest that can.
void check_plan(const Model& model, const TrainingPlan& plan);

/// The divisors of `number`, from 1 upwards.
std::vector<int> divisors(int number);

}  // namespace astra
