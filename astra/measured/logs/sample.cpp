#include "astra/measured/logs/sample.h"

#include <algorithm>
#include <numeric>

#include "system/core/statistics.h"

namespace astra {

SampleStatistics statistics_of(const std::vector<double>& values) {
  if (values.empty()) return {};
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  const auto percentile = [&](double share) {
    return quantile<QuantileMethod::kLinear>(values, share);
  };
  return {mean,
          std::ranges::min(values),
          percentile(0.5),
          percentile(0.9),
          percentile(0.99),
          std::ranges::max(values)};
}

std::vector<double> all_in_microseconds(const std::vector<Time>& times) {
  std::vector<double> values(times.size());
  std::ranges::transform(times, values.begin(), in_microseconds);
  return values;
}

}  // namespace astra
