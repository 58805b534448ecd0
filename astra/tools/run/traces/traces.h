#pragma once

#include <string>
#include <vector>

#include <string_view>
#include "astra/tools/run/insight/communication.h"
#include "astra/tools/run/insight/rank_activity.h"
#include "network/usage/link_usage.h"
#include "system/result/record.h"
#include "system/result/result.h"

namespace astra {

/// The watched ranks' timelines and the hottest links' loads, in Chrome's JSON trace format. The
/// run must have been watched in full.
std::string trace_json(const Result& result, const std::vector<FlatTimeline>& timelines,
                       const LinkUsage& links);

/// The run must have been watched in full, for the peaks.
std::string links_csv(const LinkUsage& links);
std::string traffic_matrix_csv(const LinkUsage& links);
std::string collectives_csv(const Record& record, const std::vector<CollectiveCall>& calls);

// One rank's communication, in the two files of the profiler msprof.

inline constexpr std::string_view kProfiledStep = "step1";

std::string communication_json(const std::vector<ProfiledOperation>& operations);
/// The bytes of an SQLite file.
std::string communication_db(const std::vector<ProfiledOperation>& operations);

}  // namespace astra
