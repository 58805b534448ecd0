#pragma once

#include <cstddef>
#include <string>

#include "network/usage/link_usage.h"
#include "system/result/result.h"

namespace astra {

/// About 70 MB, which a browser opens with ease.
inline constexpr std::size_t kMostTraceSlices = 500'000;

/// The watched ranks' timelines and the hottest links' loads, in Chrome's JSON trace format. The
/// run must have been watched in full. Warns if the ranks have more than `most_slices` in all.
std::string trace_json(const Result& result, const LinkUsage& links, Notes& notes,
                       std::size_t most_slices = kMostTraceSlices);

}  // namespace astra
