#pragma once

#include "astra/measured/runs/measurement.h"

// The run that a table's row describes. Neither function reads a measured column or a label.
// The `cluster` is null unless it stands in for the row's own.

namespace astra {

Run read_collective_row(const Cells& cells, const Topology* cluster, Notes& notes);
Run read_training_row(const Cells& cells, const Topology* cluster, Notes& notes);

}  // namespace astra
