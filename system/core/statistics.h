#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace astra {

enum class QuantileMethod : std::uint8_t {
  /// On the line between the two nearest values: NumPy's default, and so SuperBench's and AICB's.
  kLinear,
  /// The least value that at least that share of them do not pass. It is always one that occurred.
  kNearestRank,
};

/// Of one or more `values` in any order, in linear time. A `share` of 0 gives the least, 0.5 the
/// median and 1 the greatest.
template <QuantileMethod method, class T>
T quantile(std::vector<T> values, double share) {
  constexpr double kShareTolerance = 1e-9;
  const auto count = static_cast<double>(values.size());
  const double place = method == QuantileMethod::kLinear
                           ? share * (count - 1)
                           : std::max(std::ceil(share * count - kShareTolerance) - 1, 0.0);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::nth_element(values.begin(), below, values.end());
  if constexpr (method == QuantileMethod::kLinear) {
    const auto above = std::min_element(below + 1, values.end());
    if (above != values.end()) return std::lerp(*below, *above, place - std::floor(place));
  }
  return *below;
}

}  // namespace astra
