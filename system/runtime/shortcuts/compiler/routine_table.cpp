#include "system/runtime/shortcuts/compiler/routine_table.h"

#include <utility>

namespace astra {

int RoutineTable::add(Routine routine) {
  routines_.push_back(std::move(routine));
  shared_.push_back(false);
  return static_cast<int>(shared_.size()) - 1;
}

Activity RoutineTable::call(int routine, std::int64_t count) const {
  return {.kind = Activity::Kind::kRepeat,
          .stream = routine,
          .count = count,
          .duration = routines_[routine].duration * count};
}

int RoutineTable::repeated(int routine, std::int64_t count) {
  const Activity calls = call(routine, count);
  share(routine);
  return add({{calls}, calls.duration});
}

int RoutineTable::join(int first, int second) {
  const bool is_newest = second + 1 == std::ssize(shared_) && !shared_[second];
  Routine tail;
  if (is_newest) {
    tail = std::move(routines_.back());
    routines_.pop_back();
    shared_.pop_back();
  } else {
    tail = {{call(second, 1)}, routines_[second].duration};
  }
  if (shared_[first]) first = repeated(first, 1);
  Routine& whole = routines_[first];
  for (Activity& activity : tail.activities) {
    activity.begin += whole.duration;
    whole.activities.push_back(activity);
  }
  whole.duration += tail.duration;
  return first;
}

}  // namespace astra
