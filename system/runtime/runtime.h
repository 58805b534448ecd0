#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "system/result/record.h"
#include "system/result/result.h"
#include "system/runtime/job.h"
#include "system/runtime/network_backend.h"

namespace astra {

struct RunOptions {
  /// Simulate every rank, and hand every collective to the backend.
  bool exact = false;
  /// Each compute time on each rank is multiplied by a draw, uniform within 1 ± `jitter`.
  double jitter = 0;
  std::uint64_t seed = 0;
  /// Called now and then with the share of the run that is done.
  std::function<void(double)> progress;
  /// If set, each result has a record.
  std::optional<Watch> watch;
};

/// Runs the jobs side by side on GPUs of their own, and returns their results.
/// `backend` must be fresh, and made with `queue`. Throws a RunError that says who waits for what
/// if a job cannot finish.
std::vector<Result> run_jobs(const std::vector<Job>& jobs, const ClusterShape& cluster,
                             NetworkBackend& backend, EventQueue& queue,
                             const RunOptions& options = {});

}  // namespace astra
