#include "system/result/record.h"

#include <algorithm>
#include <cstdlib>

#include "system/core/time_span.h"

namespace astra {
namespace {

/// Visits the computes and waits of `activity` up to `limit`, each as often as `count` says and
/// `times` over. Of a routine's whole rounds, the first stands for them all.
void visit_until(const Record& record, Activity activity, Time limit, std::int64_t times,
                 const ActivityVisitor& visit) {
  if (activity.begin >= limit || activity.duration.is_zero()) return;
  if (activity.kind == Activity::Kind::kCompute || activity.kind == Activity::Kind::kWait) {
    activity.duration = std::min(activity.end(), limit) - activity.begin;
    activity.count = times;
    visit(activity);
  }
  if (activity.kind != Activity::Kind::kRepeat) return;
  const Routine& routine = record.routines[activity.stream];
  const auto visit_round = [&](std::int64_t round, std::int64_t standing_for) {
    for (Activity part : routine.activities) {
      part.begin += activity.begin + routine.duration * round;
      visit_until(record, part, limit, times * standing_for, visit);
    }
  };
  const std::int64_t whole =
      std::min(activity.count, (limit - activity.begin).count() / routine.duration.count());
  if (whole > 0) visit_round(0, whole);
  if (whole < activity.count) visit_round(whole, 1);
}

}  // namespace

void expand(const Record& record, const Activity& activity, const ActivityVisitor& visit,
            Time finest) {
  if (activity.kind != Activity::Kind::kRepeat || activity.duration < finest) {
    visit(activity);
    return;
  }
  const Routine& routine = record.routines[activity.stream];
  for (std::int64_t round = 0; round < activity.count; ++round) {
    const Time start = activity.begin + routine.duration * round;
    for (Activity part : routine.activities) {
      part.begin += start;
      expand(record, part, visit, finest);
    }
  }
}

void walk_critical_path(const Record& record,
                        const std::function<void(int rank, const Activity&)>& visit) {
  // A rank that overlaps a collective with compute may go on before its last peer has arrived, so
  // a step counts only until a later one begins.
  const std::vector<PathStep>& path = record.critical_path;
  std::vector<Time> limits(path.size(), kForever);
  for (std::size_t left = path.size(); left > 1; --left) {
    limits[left - 2] = std::min(limits[left - 1], path[left - 1].activity.begin);
  }
  for (std::size_t i = 0; i < path.size(); ++i) {
    visit_until(record, path[i].activity, limits[i], 1,
                [&](const Activity& part) { visit(path[i].rank, part); });
  }
}

int group_of(const GroupSet& groups, GpuId gpu) {
  const int offset = (groups.listed.empty() ? gpu : groups.listed.place_of(gpu)) - groups.first;
  const int stride = std::abs(groups.stride);
  return offset / groups.span() * stride + offset % stride;
}

}  // namespace astra
