#pragma once

#include <optional>
#include <span>
#include <vector>

#include "system/runtime/context.h"
#include "system/runtime/shortcuts/code.h"

namespace astra {

/// Runs jobs whose stages each stay in lockstep, and whose operations always take the same time.
///
/// Every moment is then a sum or a maximum of earlier ones, whatever order they are worked out in.
/// So each stage runs on until it needs a message that has not been sent, with no event queue. The
/// results are the interpreter's to the picosecond. Returns nothing if a job cannot finish.
std::optional<std::vector<Result>> run_as_dataflow(const RuntimeContext& context,
                                                   std::span<const JobCode> codes,
                                                   std::span<const Operation> operations);

}  // namespace astra
