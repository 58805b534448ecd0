#pragma once

#include <span>

#include "system/core/time_span.h"

namespace astra {

/// A rank's compute takes `factor` times as long.
struct Slowdown {
  int rank = 0;
  double factor = 1;
  TimeSpan spell;
};

/// How long `work` takes from `begin`. Slowdowns that hold together multiply, and one that begins
/// or ends on the way slows only the part that it covers.
Time slowed(Time work, Time begin, std::span<const Slowdown> slowdowns);

}  // namespace astra
