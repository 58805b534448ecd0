#pragma once

#include <vector>

#include "system/input/text/text_input.h"
#include "system/result/network_log.h"

namespace astra {

/// A flow a line: source, destination, size and start, or as a heading orders and names them.
/// A start with no unit is in µs.
std::vector<Flow> read_flows(const TextFile& file, int gpus);

}  // namespace astra
