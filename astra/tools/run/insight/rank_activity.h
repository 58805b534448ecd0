#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "system/core/error.h"
#include "system/result/record.h"
#include "system/result/result.h"

// What the trace and the tables say of one rank.

namespace astra {

struct FlatTimeline {
  int rank = 0;
  /// With no repeats. A transfer's `queued` holds any wait for its peers.
  std::vector<Activity> activities;
  bool cut_short = false;
};

/// A timeline's first `most` activities, or of its transfers, sends and receives alone. Without
/// the waits, a receive lasts while the rank waits for a message in flight, and is `queued` while
/// it waits for one to be sent.
FlatTimeline flatten(const Record& record, const Timeline& timeline, std::size_t most,
                     bool only_communication);

/// About 70 MB, which a browser opens with ease.
inline constexpr std::size_t kMostTraceSlices = 500'000;

/// The watched ranks' timelines, for a trace. Warns if they have more than `most_slices` in all.
std::vector<FlatTimeline> traced_timelines(const Result& result, Notes& notes,
                                           std::size_t most_slices = kMostTraceSlices);

/// By pipe, its senders and receivers. A pipe that carries only empty messages is absent.
std::map<int, GroupSet> pipes_of(const Record& record);

/// The group in which `rank` runs an operation, or sends.
Group group_with(const Record& record, const GroupSet& groups, int rank);

/// Both are empty for `Activity::kNone`.
std::string_view layer_of(const Record& record, int label);
std::string_view pass_of(int label);

/// The cause, the first GPU, the stride and the size, as in "dp_3_8_16". For a message: the cause,
/// the sender and the receiver.
std::string group_name(Cause cause, const Group& group);

}  // namespace astra
