#include "system/core/statistics.h"

#include <gtest/gtest.h>

#include <array>

namespace astra::test {
namespace {

TEST(Quantile, InterpolatesOrTakesAValueThatOccurred) {
  const std::vector<double> values{40, 10, 30, 20};
  for (const auto& [share, linear, nearest] : {std::array{0., 10., 10.},
                                               {0.5, 25, 20},
                                               {0.75, 32.5, 30},
                                               {0.875, 36.25, 40},
                                               {1, 40, 40}}) {
    EXPECT_EQ(quantile<QuantileMethod::kLinear>(values, share), linear);
    EXPECT_EQ(quantile<QuantileMethod::kNearestRank>(values, share), nearest);
  }
}

}  // namespace
}  // namespace astra::test
