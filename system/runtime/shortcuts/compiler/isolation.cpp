#include "system/runtime/shortcuts/compiler/isolation.h"

#include <algorithm>
#include <set>
#include <utility>

namespace astra {
namespace {

/// Whether every domain that a group touches gives it the same rails.
bool rail_aligned(const GroupSet& groups, const ClusterShape& cluster) {
  const int domain = cluster.gpus_per_domain;
  if (groups.stride % domain == 0) return true;
  return domain % groups.stride == 0 && groups.span() % domain == 0 && groups.first % domain == 0;
}

/// Whether two ranks that may send each other messages are in one domain.
bool pipes_cross_nvlink(const Job& job, const ClusterShape& cluster) {
  std::set<std::pair<int, int>> seen;
  for (int rank = 0; rank < job.program.ranks(); ++rank) {
    const int domain = cluster.domain_of(job.placement.gpu_of(rank));
    if (!seen.emplace(rank % job.program.ranks_per_stage, domain).second) return true;
  }
  return false;
}

bool listed_within_domains(const GroupSet& groups, const ClusterShape& cluster) {
  for (int index = 0; index < groups.count; ++index) {
    const Group group = groups[index];
    for (int member = 1; member < group.size; ++member) {
      if (cluster.domain_of(group[member]) != cluster.domain_of(group[0])) return false;
    }
  }
  return true;
}

bool listed_share_a_domain(const GroupSet& groups, const ClusterShape& cluster) {
  for (int index = 0; index < groups.count; ++index) {
    const Group group = groups[index];
    std::set<int> domains;
    for (int member = 0; member < group.size; ++member) {
      if (!domains.insert(cluster.domain_of(group[member])).second) return true;
    }
  }
  return false;
}

bool keeps_to_own_ports(const Job& job, const ClusterShape& cluster) {
  if (!job.program.groups.empty()) return false;
  if (!job.placement.gpus.empty()) return cluster.rails_joined && !pipes_cross_nvlink(job, cluster);
  const int stages = static_cast<int>(job.program.stages.size());
  const int stage_size = job.program.ranks_per_stage;
  if (stages > 1 && stage_size < cluster.gpus_per_domain) return false;
  if (cluster.rails_joined) return true;
  if (stages > 1 && stage_size % cluster.gpus_per_domain != 0) return false;
  return std::ranges::all_of(job.program.communicators, [&](const Communicator& communicator) {
    const GroupSet groups = job.groups(0, communicator);
    return groups.size == 1 || within_domains(groups, cluster) || rail_aligned(groups, cluster);
  });
}

bool is_switched_alike(const ClusterShape& cluster) {
  return cluster.nvswitch && cluster.uniform_nvlink && !cluster.direct_connect;
}

}  // namespace

bool nvlink_is_private(const std::vector<Job>& jobs, const ClusterShape& cluster) {
  return is_switched_alike(cluster) && std::ranges::all_of(jobs, [&](const Job& job) {
           return keeps_to_own_ports(job, cluster);
         });
}

bool nvlink_is_private(const Job& job, const std::vector<Job>& jobs, const ClusterShape& cluster) {
  // Only between separate rails does one job relay through the GPUs of another.
  if (!cluster.rails_joined) return nvlink_is_private(jobs, cluster);
  return is_switched_alike(cluster) && keeps_to_own_ports(job, cluster);
}

bool within_domains(const GroupSet& groups, const ClusterShape& cluster) {
  if (!groups.listed.empty()) return listed_within_domains(groups, cluster);
  const GpuId last = groups.first + groups.count * groups.size - 1;
  if (cluster.domain_of(groups.first) == cluster.domain_of(last)) return true;
  return cluster.gpus_per_domain % groups.span() == 0 && groups.first % groups.span() == 0;
}

bool may_use_nvlink(const GroupSet& groups, const ClusterShape& cluster) {
  if (!groups.listed.empty()) return listed_share_a_domain(groups, cluster);
  return groups.stride < cluster.gpus_per_domain;
}

}  // namespace astra
