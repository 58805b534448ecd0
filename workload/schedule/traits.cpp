#include "workload/schedule/traits.h"

#include <algorithm>

namespace astra {

const ScheduleTraits& traits_of(Schedule schedule) {
  for (const schedule_table::Row& row : schedule_table::kRows) {
    if (row.function == schedule) return *row.traits;
  }
  static const ScheduleTraits unlisted{.in_flight = schedule_table::kInterleaved.in_flight};
  return unlisted;
}

std::vector<Schedule> schedules_by(std::optional<int> ScheduleTraits::*order) {
  std::vector<Schedule> found;
  for (const schedule_table::Row& row : schedule_table::kRows) {
    if (row.traits->*order) found.push_back(row.function);
  }
  std::ranges::stable_sort(found, {}, [&](Schedule one) { return *(traits_of(one).*order); });
  return found;
}

}  // namespace astra
