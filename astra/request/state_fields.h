#pragma once

#include "astra/request/form/field.h"
#include "workload/model/model.h"
#include "workload/training/training_plan.h"

namespace astra {

/// Where a model's layers and their state are kept. These count among the fields of their `owner`.
struct StateFields {
  explicit StateFields(Fields* owner);

  void apply_to(const Model& model, TrainingPlan& plan) const;

  TextField layout;
  Field<int> first_stage_layers;
  Field<int> last_stage_layers;
  Field<int> shard_group;
  Field<Optimizer> optimizer;
  Field<double> offloaded_optimizer;
  Field<int> offloaded_layers;
};

}  // namespace astra
