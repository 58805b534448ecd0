#pragma once

#include <vector>

#include "network/usage/link_history.h"
#include "network/usage/link_usage.h"
#include "system/result/record.h"

namespace astra {

/// Whether the run was watched with `Watch::everything`.
inline bool has_every_transfer(const RoutedRun& run) { return !run.record.critical_path.empty(); }

struct LinkTally {
  /// With their bytes and busy times, by level and then by number. Each `tier` is a level.
  std::vector<UsedLink> links;
  std::vector<NodeTraffic> traffic;
  std::vector<OperationFootprint> footprints;  ///< Only if the run `has_every_transfer`.
};

/// Lays a finished run's plans on the routes that the backends take.
LinkTally tally_links(const RoutedRun& run, const LinkLocator& locator, Planner& planner);

}  // namespace astra
