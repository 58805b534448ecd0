#pragma once

#include <vector>

#include "system/runtime/job.h"

// When a collective is sure to have its links to itself.
//
// A group behind one NVSwitch uses only its members' NVLink ports. Any other collective on those
// ports has one of these GPUs as a member, and cannot run unless that GPU has issued it. So if
// nothing else ever touches NVLink, and the members have no NVLink traffic in the background, a
// blocking collective of theirs runs alone.

namespace astra {

/// Whether only collectives use NVLink, and only on their own members' ports: no pipeline message
/// does, and no GPU relays for a group that it is not in.
bool nvlink_is_private(const std::vector<Job>& jobs, const ClusterShape& cluster);
/// The same, on the ports of one of the jobs.
bool nvlink_is_private(const Job& job, const std::vector<Job>& jobs, const ClusterShape& cluster);

/// Whether each group lies in one NVLink domain.
bool within_domains(const GroupSet& groups, const ClusterShape& cluster);

/// Whether a group may have two members in one domain.
bool may_use_nvlink(const GroupSet& groups, const ClusterShape& cluster);

}  // namespace astra
