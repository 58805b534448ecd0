#pragma once

#include "astra/api/job_runs.h"
#include "astra/run/iteration.h"

namespace astra {

/// Of a model's iteration.
Prediction prediction_of(const Iteration& iteration);

}  // namespace astra
