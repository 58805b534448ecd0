#pragma once

#include <cstdint>

#include "astra/request/form/field.h"
#include "workload/model/model.h"
#include "workload/training/training_plan.h"

namespace astra {

/// How tokens reach their experts. These count among the fields of their `owner`.
struct ExpertFields {
  explicit ExpertFields(Fields* owner);

  /// Sets the model's groups, and all that the plan says of experts but ETP and the skew.
  void apply_to(Model& model, TrainingPlan& plan, std::uint64_t seed, Notes& notes) const;

  Field<Dispatcher> dispatcher;
  Field<int> sms;
  Field<bool> fp8;
  Field<bool> fp8_gates;
  Field<bool> fused;
  Field<int> groups;
  Field<int> top_groups;
  Field<double> spread;
  TextField tokens;
  Field<double> capacity;
  Switch pad;
};

}  // namespace astra
