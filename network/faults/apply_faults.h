#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "network/faults/faults.h"
#include "network/topology/topology.h"
#include "system/runtime/job.h"

// Lays a user's faults on a cluster and its jobs.

namespace astra {

/// As much of a job as it takes to find its ranks.
struct JobPlacement {
  std::string name;
  Placement placement;
  int ranks;
};

std::vector<JobPlacement> placements_of(const std::vector<Job>& jobs);

/// The same faults with each rank and node turned into its GPUs, and the slow GPUs drawn. They
/// then mean the same whichever jobs run. The functions below take only such faults.
Faults resolve_gpus(Faults faults, const std::vector<JobPlacement>& jobs,
                    const ClusterShape& cluster, std::uint64_t seed);

void add_slowdowns(std::vector<Job>& jobs, const Faults& faults, Notes& notes);
Topology with_fabric_faults(const Topology& topology, const Faults& faults, std::uint64_t seed);

}  // namespace astra
