#pragma once

#include <array>
#include <optional>

#include "system/result/result.h"

namespace astra {

/// Carries on a series of runs, each longer than the one before by the same rounds of a loop, for
/// `steps` more such steps. Once a job is in its steady state every figure grows along a line.
///
/// Returns nothing unless the three runs show that: where their two steps differ, the difference
/// must come to less than 0.02% of the iteration over all the steps left.
std::optional<Result> extrapolate(const std::array<Result, 3>& runs, std::int64_t steps);

}  // namespace astra
