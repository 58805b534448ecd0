#pragma once

#include <vector>

#include "astra/tools/calibrate/calibrate.h"
#include "workload/compute/kernel_table.h"

namespace astra {

/// Fits those of the GPU's kernel constants that the `rows` rest on. Rows of a size that training
/// has count most, and those with idle weights are only held against the fit.
Fit fit_kernels(const std::vector<KernelRow>& rows, const Accelerator& gpu,
                const CalibrationOptions& options);

}  // namespace astra
