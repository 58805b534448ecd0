#pragma once

#include <string>
#include <vector>

#include "astra/measured/runs/replay.h"

// An error is predicted / measured - 1, so that a positive one is a prediction that is too large.

namespace astra {

struct GroupError {
  std::string group;
  int rows = 0;
  double mean = 0;   ///< Of the absolute errors.
  double bias = 0;   ///< The mean of the signed ones.
  double worst = 0;  ///< With its sign.
};

struct RowError {
  std::size_t row;
  std::string group;
  double error;
};

inline constexpr std::string_view kAllRows = "all";

/// One for each group that has a name, in alphabetical order, and then one for `kAllRows`.
std::vector<GroupError> errors_by_group(const std::vector<RowError>& errors);

/// A training run's set. For a collective: its tier, whether it leaves its node, and whether it
/// is under 16 MiB, where latency outweighs bandwidth.
std::string group_of(const Measurement& measurement);

/// How well we choose among the measured plans for one model, batch and cluster. Each figure is
/// how much longer that choice really takes than the plan that is really best.
struct PlanRanking {
  std::string job;
  int plans = 0;
  double first_choice = 0;
  double best_of_three = 0;
};

/// Of the rows that have a measured value.
struct Accuracy {
  std::vector<GroupError> time;
  std::vector<GroupError> memory;
  std::vector<PlanRanking> rankings;
  std::vector<RowError> worst_first;  ///< Errors in time.
  /// Those of training runs again: for dense models and MoE, and for each GPU.
  std::vector<GroupError> kinds;
  std::vector<GroupError> gpus;
};

Accuracy accuracy_of(const std::vector<Measurement>& measurements,
                     const std::vector<Forecast>& forecasts);

}  // namespace astra
