#pragma once

#include "astra/job/model_job.h"

namespace astra {

/// If the job has measured kernel times, says how many of the kernels of `plan` they cover.
void note_kernel_coverage(const ModelJob& job, const TrainingPlan& plan,
                          const ClusterShape& cluster, Notes& notes);

}  // namespace astra
