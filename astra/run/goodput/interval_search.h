#pragma once

#include <optional>
#include <vector>

#include "astra/run/goodput/run_trials.h"

namespace astra {

/// The iterations between checkpoints that give the shortest mean run, found by running trials at
/// many. Nothing if the run can finish at none.
std::optional<std::int64_t> best_interval(const Scenario& scenario, const Sampling& sampling);

struct IntervalPoint {
  std::int64_t interval = 1;
  Seconds mean;  ///< Of the whole run.
};

/// From an eighth to eight times the `best`, as far as the run stays of a like length.
std::vector<IntervalPoint> interval_curve(const Scenario& scenario, std::int64_t best,
                                          const Sampling& sampling);

}  // namespace astra
