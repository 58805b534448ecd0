#include "astra/tools/run/insight/rank_activity.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "astra/report/text/part_names.h"

namespace astra {

FlatTimeline flatten(const Record& record, const Timeline& timeline, std::size_t most,
                     bool only_communication) {
  FlatTimeline flat{.rank = timeline.rank};
  // Before a routine, the wait for peers is an activity of its own, and names the stream.
  std::map<int, Time> peer_waits;
  Time bubble;
  Time in_flight;
  const auto follow_wait = [&](const Activity& wait) {
    if (wait.cause == Cause::kBubble) {
      bubble = wait.duration;
    } else if (wait.cause == Cause::kPp) {
      in_flight = wait.duration;
    } else {
      peer_waits[wait.stream] = wait.operation == Activity::kNone ? wait.duration : Time();
    }
  };
  const ActivityVisitor add = [&](Activity activity) {
    if (activity.kind == Activity::Kind::kWait) follow_wait(activity);
    if (activity.kind == Activity::Kind::kTransfer) {
      const Time for_peers = std::exchange(peer_waits[activity.stream], Time());
      activity.queued = std::max(activity.queued, for_peers);
    }
    if (only_communication && activity.kind == Activity::Kind::kReceive) {
      activity.queued = std::exchange(bubble, Time());
      activity.duration = std::exchange(in_flight, Time());
      activity.begin -= activity.duration;
    }
    const bool is_work = activity.kind == Activity::Kind::kCompute ||
                         activity.kind == Activity::Kind::kWait ||
                         activity.kind == Activity::Kind::kWork;
    if (only_communication && is_work) return;
    flat.cut_short = flat.activities.size() == most;
    if (!flat.cut_short) flat.activities.push_back(activity);
  };
  for (const Activity& activity : timeline.activities) {
    if (!flat.cut_short) expand(record, activity, add);
  }
  flat.cut_short |= timeline.cut_short;
  return flat;
}

std::vector<FlatTimeline> traced_timelines(const Result& result, Notes& notes,
                                           std::size_t most_slices) {
  const Record& record = *result.record;
  const std::size_t each = std::max<std::size_t>(1, most_slices / record.timelines.size());
  std::vector<FlatTimeline> timelines;
  std::optional<Time> cut;
  for (const Timeline& timeline : record.timelines) {
    const FlatTimeline& flat =
        timelines.emplace_back(flatten(record, timeline, each, /*only_communication=*/false));
    if (flat.cut_short) cut = std::min(cut.value_or(result.total), flat.activities.back().end());
  }
  if (cut) {
    notes.warn(fmt::format(
        "trace.json holds at most {} slices, so it is whole only for the first {:.3g} s of {:.3g}; "
        "choose fewer ranks with --ranks, or run fewer micro-batches",
        most_slices, in_seconds(*cut), in_seconds(result.total)));
  }
  return timelines;
}

std::map<int, GroupSet> pipes_of(const Record& record) {
  std::map<int, GroupSet> pipes;
  for (const Routine& routine : record.routines) {
    for (const Activity& activity : routine.activities) {
      if (activity.kind != Activity::Kind::kSend || activity.operation == Activity::kNone) continue;
      pipes[activity.stream] = record.operations[activity.operation].groups;
    }
  }
  return pipes;
}

Group group_with(const Record& record, const GroupSet& groups, int rank) {
  return groups[group_of(groups, record.placement.gpu_of(rank))];
}

std::string_view layer_of(const Record& record, int label) {
  return label == Activity::kNone ? std::string_view() : record.layers.at(label / kPasses);
}

std::string_view pass_of(int label) {
  return label == Activity::kNone ? std::string_view() : kPassNames[label % kPasses];
}

std::string group_name(Cause cause, const Group& group) {
  const std::string_view name = name_of(kCommunicationCauses, cause);
  return cause == Cause::kPp ? fmt::format("{}_{}_{}", name, group[0], group[1])
                             : fmt::format("{}_{}_{}_{}", name, group[0], group.stride, group.size);
}

}  // namespace astra
