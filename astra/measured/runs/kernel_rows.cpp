#include "astra/measured/runs/kernel_rows.h"

#include <fmt/core.h>

#include <filesystem>

#include "astra/measured/runs/aliases.h"
#include "astra/measured/runs/hardware.h"
#include "astra/presets/platform.h"

namespace astra {

Accelerator gpu_of_kernels(const std::string& path, const std::optional<std::string>& named,
                           const std::string& profile, Notes& notes) {
  const GpuMatch in_name = match_gpu(std::filesystem::path(path).filename().string());
  if (!named && !in_name.is_same_part) {
    throw InputError({path}, "a table of kernels does not say which GPU it is of; add --gpu NAME");
  }
  if (!named) {
    notes.assume(
        fmt::format("by its name, {} is of the {}; --gpu gives another", path, in_name.preset));
  }
  const GpuSpec gpu = find_gpu(named ? nearest_gpu(*named, notes) : std::string(in_name.preset));
  return platform_for(gpu, std::string(kDefaultStack), profile).accelerator;
}

Labels labels_of(const KernelRow& row) {
  return {.where = row.where,
          .name = row.kind() + ", " + row.shape(),
          .set = row.kind() + (row.is_training_sized() ? "" : ", other sizes")};
}

}  // namespace astra
