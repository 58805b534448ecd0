#pragma once

#include "astra/measured/runs/measurement.h"

// The run that a table's row describes. Neither function reads a measured column or a label.
// The `cluster` is null unless it stands in for the row's own.

namespace astra {

RunSetup read_collective_row(const CsvCells& cells, const Topology* cluster, Notes& notes);
RunSetup read_training_row(const CsvCells& cells, const Topology* cluster, Notes& notes);

}  // namespace astra
