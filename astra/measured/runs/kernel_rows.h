#pragma once

#include <optional>
#include <string>

#include "astra/measured/runs/measurement.h"
#include "workload/compute/kernel_table.h"

namespace astra {

/// The GPU that the kernel table at `path` is of: the one that is `named`, else the one that the
/// file's name tells. The `profile` is as for `platform_for`.
Accelerator gpu_of_kernels(const std::string& path, const std::optional<std::string>& named,
                           const std::string& profile, Notes& notes);

/// Its set is its kind, and says so if training has no kernels of its size.
Labels labels_of(const KernelRow& row);

}  // namespace astra
