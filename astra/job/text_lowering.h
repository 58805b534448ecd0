#pragma once

#include "astra/job/text_job.h"
#include "workload/text/lowering.h"

namespace astra {

/// Throws an InputError for a schedule that is unknown.
LoweringOptions lowering_options(const TextJobOptions& options);

}  // namespace astra
