#pragma once

#include <vector>

#include "system/collective/group.h"
#include "system/collective/nccl/library.h"
#include "system/core/error.h"
#include "system/program/collective.h"

// Ring orders that the user gives in place of the planner's own: see Library::forced_rings.

namespace astra {

/// Those that a group of `size` takes. Throws an InputError unless each visits every member once.
std::vector<RingOrder> rings_of_size(const std::vector<RingOrder>& rings, int size);

/// How often the worst of these rings leaves an NVLink domain in one round.
int most_exits(const std::vector<RingOrder>& rings, const GroupShape& group);

/// Tells the user that groups like this one take the rings.
void note_rings_taken(Collective collective, const Group& group, Notes& notes);

/// Warns of each size of ring for which the runs that wrote `notes` left no such note.
void warn_of_unused_rings(const std::vector<RingOrder>& rings, Notes& notes);

}  // namespace astra
