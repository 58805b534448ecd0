#pragma once

#include <functional>
#include <vector>

#include "system/result/result.h"
#include "system/runtime/context.h"

namespace astra {

/// A record shows computes that follow each other, and do not vary, as one routine. This gives the
/// one that a rank's next `duration` of compute begins, or `Activity::kNone` if it goes on in one.
using RoutineLookup = std::function<int(int job, int rank, Time duration)>;

/// Runs every op of the jobs' programs on every rank, and hands each collective and message to the
/// backend. This defines what a program means, and every shortcut must give its results.
std::vector<Result> interpret(const RuntimeContext& context, const RoutineLookup& routine_of);

}  // namespace astra
