#pragma once

#include <vector>

#include "system/result/result.h"
#include "system/runtime/context.h"

namespace astra {

/// Runs the jobs side by side on GPUs of their own, and returns their results.
/// `backend` must be fresh, and made with `queue`. Throws a RunError that says who waits for what
/// if a job cannot finish.
std::vector<Result> run_jobs(const std::vector<Job>& jobs, const ClusterShape& cluster,
                             NetworkBackend& backend, EventQueue& queue,
                             const RunOptions& options = {});

}  // namespace astra
