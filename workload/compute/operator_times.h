#pragma once

#include "system/core/error.h"
#include "system/input/text/text_input.h"
#include "workload/compute/operators.h"

namespace astra {

/// Reads an AIOB profile or a table of `operator forward_us [backward_us]`, told apart by content.
/// AIOB gives routed experts the names of a plain MLP, so it matters whether the model
/// `has_experts`.
OperatorTimes read_operator_times(const TextFile& file, Notes& notes, bool has_experts = false);

}  // namespace astra
