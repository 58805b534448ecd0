#pragma once

#include <optional>
#include <string>

#include "workload/trace/chakra/trace.h"

namespace astra::chakra {

/// Reads the traces that `path` stands for, and checks that the ranks agree with each other.
/// Process groups come from `groups_file`, the traces' metadata, or PREFIX.json, in that order.
Trace read_trace(const std::string& path, const std::optional<std::string>& groups_file,
                 Notes& notes);

}  // namespace astra::chakra
