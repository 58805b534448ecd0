#pragma once

#include "astra/cli/arguments.h"
#include "astra/job/model_job.h"

namespace astra {

/// The model, its batch and its software.
OptionGroup model_options();
/// How it is spread and scheduled, apart from -g, --schedule and --vpp, which text workloads share.
OptionGroup plan_options();

/// Reads `model_options`, for a job of `gpus` unless -g says otherwise. The plan is the stack's
/// default.
ModelJob read_model_job(const Arguments& arguments, const GpuSpec& gpu, int gpus, Notes& notes);

/// Applies `plan_options`, --schedule and --vpp.
void read_plan(const Arguments& arguments, ModelJob& job, Notes& notes);

}  // namespace astra
