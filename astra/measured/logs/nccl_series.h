#pragma once

#include <string>

#include "astra/measured/logs/log.h"

namespace astra {

/// Fills in the collective and the ranks of a table that does not give them, as far as its printed
/// busbw over algbw settles them. Where that leaves a choice of collectives, the file's name may
/// make it.
void infer_test(NcclTable& table, const std::string& path, Notes& notes);

/// Also warns of runs that failed or are cut short, and of printed figures that are not ours.
MeasuredLog nccl_series(NcclTestsOutput output, const std::string& path, Notes& notes);

}  // namespace astra
