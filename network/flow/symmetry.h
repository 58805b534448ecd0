#pragma once

#include <optional>
#include <vector>

#include "network/routing/footprint.h"

namespace astra {

/// One pattern, as every group of a set runs it.
struct PatternOnGroups {
  const Pattern* pattern;
  GroupSet groups;
  int stream;
};

/// A footprint for each pattern that stands for all its groups, if they are sure to stay in step.
///
/// Links are put in one class if every channel of every pattern loads them equally. If each group
/// of a pattern then has the same latencies, and each of its channels crosses the same classes, the
/// groups are interchangeable: started together, they get equal rates at every moment. The
/// footprints that are returned have a link for each class, with the load that all the groups put
/// on one.
///
/// A slow link, a hash collision or a group that straddles a switch breaks the symmetry, and
/// nothing is returned.
std::optional<std::vector<Footprint>> fold_symmetric_groups(
    const std::vector<PatternOnGroups>& patterns, FootprintTracer& tracer);

}  // namespace astra
