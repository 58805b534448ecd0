#pragma once

#include <functional>
#include <string>
#include <vector>

#include "system/collective/algorithms.h"

namespace astra {

/// A collective algorithm from outside the library. It goes before the tuner and before any forced
/// algorithm, under the Simple protocol unless another is forced. A pipeline's messages are never
/// offered to it, and a barrier is offered as an all-reduce of 4 bytes.
///
/// Both functions must give equal answers to equal arguments: the answers are kept, and serve
/// every group of the same shape.
struct AddedAlgorithm {
  std::string name;  ///< For reports.
  std::function<bool(Collective, Bytes, const GroupShape&)> applies;
  /// Called only where it applies. plan.h says what the edges and gates mean.
  std::function<std::vector<Phase>(const Layout&)> lay_out;
};

/// The algorithm's phases. Throws std::invalid_argument, with the place and the rule, for any that
/// a backend could not run to their end.
std::vector<Phase> checked_phases(const AddedAlgorithm& algorithm, const Layout& layout,
                                  const ClusterShape& cluster);

/// The hops that wait for each other, from the start of a pattern to its end.
struct HopCount {
  double inside = 0;
  double across = 0;       ///< Between NVLink domains.
  bool only_rings = true;  ///< So that bytes flow while hops are waited for.
  bool in_nvswitch = false;
};

/// In each phase, the chain with the most hops between domains, and then the most inside them.
HopCount count_hops(const std::vector<Phase>& phases, const GroupShape& group);

}  // namespace astra
