#pragma once

#include <functional>
#include <optional>
#include <vector>

// Bounded, robust least squares. It finds the x within its bounds that minimises
//
//     sum over residuals of  weight * loss(r(x))  +  pull * sum over variables of  (u - u_start)^2
//
// where u is x as a share of its range (of the range of its logarithm, if it is always positive),
// and loss(r) = 2 s^2 (sqrt(1 + r^2 / s^2) - 1) is r^2 well within the scale s and grows as |r|
// beyond it, so that an outlier counts as in a mean absolute error. The pull keeps a variable that
// no residual depends on at its start.
//
// The method is Levenberg-Marquardt on reweighted residuals, with an active set for the bounds.
// Derivatives are finite differences, over only the variables that a residual lists; they are
// carried from step to step by Broyden's update while that makes progress.

namespace astra {

struct FitVariable {
  double start;
  double least;
  double most;
  double firmness = 1;  ///< Multiplies its pull.
};

struct FitResidual {
  /// Of all the variables. It may be called from several threads at once.
  std::function<double(const std::vector<double>&)> value;
  std::vector<int> variables;  ///< Those that it may depend on.
  double weight = 1;
};

struct FitSettings {
  double pull = 0;
  double outlier_scale = 1;
  /// It stops when a step from fresh derivatives gains less than this share of the cost.
  double tolerance = 1e-6;
  /// Of finite differences, as a share of the range. A wide one steps over small jumps.
  double difference = 1e-6;
  /// Beyond this, which must pass the outlier scale, the loss levels off: its slope is further
  /// divided by 1 + r^2 / R^2. Such a residual tells of a missing term, not of the variables.
  std::optional<double> rejection_scale;
};

/// The result does not depend on the number of threads.
std::vector<double> least_squares(const std::vector<FitVariable>& variables,
                                  const std::vector<FitResidual>& residuals,
                                  const FitSettings& settings);

}  // namespace astra
