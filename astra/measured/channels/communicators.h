#pragma once

#include <map>
#include <vector>

#include "astra/measured/channels/nccl_debug_log.h"

namespace astra {

/// The logs of one communicator, by rank.
using CommunicatorLogs = std::map<int, const RankLog*>;

/// Sorts the ranks' logs into communicators, in the order of their first lines.
///
/// Logs belong together if they give the same id and size. Where there is no id, each rank's
/// connections lead to the next: a peer has the bus id that the line names, and is on the same
/// host unless the network lies between. If that still leaves a choice of hosts, the order in the
/// log decides, with a warning.
std::vector<CommunicatorLogs> sort_into_communicators(const std::vector<RankLog>& logs,
                                                      Notes& notes);

}  // namespace astra
