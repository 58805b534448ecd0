#pragma once

#include "workload/text/text_workload.h"
#include "workload/training/training.h"

namespace astra {

/// The busiest pipeline stage of a plan that can run, as rows with AICB's names. Its overlap is
/// taken to be off. Throws an InputError for a plan that rows cannot describe, and warns of what
/// they describe only roughly.
TextWorkload export_workload(const Training& training, Notes& notes);

}  // namespace astra
