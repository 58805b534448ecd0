#pragma once

#include <vector>

#include "network/faults/apply_faults.h"
#include "network/routing/router.h"

namespace astra {

/// A transfer has had no path since `time`, for as long as a job will wait.
class PathTimeout : public NoPath {
 public:
  explicit PathTimeout(Time since) : NoPath("a transfer has lost its path"), time(since) {}

  Time time;
};

/// Throws a RunError that names the ranks which are cut off, if links that are down are to blame
/// for `error`.
void throw_if_disconnected(const NoPath& error, const std::vector<JobPlacement>& jobs,
                           const Topology& faulty);

}  // namespace astra
