#pragma once

#include <string>
#include <vector>

#include "astra/measured/runs/measurement.h"

// Rows are not independent: those of one *series* (a model on one GPU and stack, or a collective on
// one cluster) tend to be wrong together. So they are weighed, and left out, as a whole.

namespace astra {

/// Rows cut into parts, each of which is in turn left out of a fit and then predicted.
struct Folds {
  static constexpr int kNone = -1;

  std::string method;  ///< In words.
  int count = 0;
  std::vector<int> fold;  ///< Of each row.
  std::vector<std::string>
      family;  ///< Of each row: its model's name up to a version or a size, or its collective.

  std::vector<std::size_t> rows_outside(int left_out) const;
};

/// A fold for each model family if there are several. Otherwise up to five: of whole series if
/// there are that many, else of rows.
Folds folds_of(const std::vector<Measurement>& rows);

/// For each of the `chosen` rows. n errors with a correlation c tell as much about their mean as
/// n / (1 + (n - 1) c) independent ones, so that is what a series weighs.
std::vector<double> weights_of(const std::vector<Measurement>& rows,
                               const std::vector<std::size_t>& chosen);

}  // namespace astra
