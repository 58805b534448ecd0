#pragma once

#include <string>
#include <vector>

#include "astra/tools/run/insight/rank_activity.h"
#include "network/usage/link_usage.h"
#include "system/result/result.h"

namespace astra {

/// The watched ranks' timelines and the hottest links' loads, in Chrome's JSON trace format. The
/// run must have been watched in full.
std::string trace_json(const Result& result, const std::vector<FlatTimeline>& timelines,
                       const LinkUsage& links);

}  // namespace astra
