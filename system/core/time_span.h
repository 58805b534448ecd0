#pragma once

#include <cstdint>

#include "system/core/units.h"

namespace astra {

inline constexpr Time kForever{INT64_MAX};

/// A stretch of a run's time. By default, all of it.
struct TimeSpan {
  Time from;
  Time until = kForever;

  bool holds(Time time) const { return from <= time && time < until; }
  bool is_whole_run() const { return from.is_zero() && until == kForever; }
  /// The first time after `time` at which it begins or ends, or kForever.
  Time next_change(Time time) const {
    if (time < from) return from;
    return time < until ? until : kForever;
  }
};

}  // namespace astra
