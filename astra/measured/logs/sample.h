#pragma once

#include <vector>

#include "system/core/units.h"

namespace astra {

/// Percentiles lie on a line between the two nearest values. All are 0 for no values.
struct SampleStatistics {
  double mean = 0;
  double least = 0;
  double median = 0;
  double p90 = 0;
  double p99 = 0;
  double most = 0;

  SampleStatistics scaled(double factor) const {
    return {mean * factor, least * factor, median * factor,
            p90 * factor,  p99 * factor,   most * factor};
  }
};

SampleStatistics statistics_of(const std::vector<double>& values);

std::vector<double> all_in_microseconds(const std::vector<Time>& times);

}  // namespace astra
