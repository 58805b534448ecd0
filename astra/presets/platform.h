#pragma once

#include <string>

#include "astra/presets/presets.h"
#include "workload/compute/accelerator.h"
#include "workload/training/stack.h"

namespace astra {

/// All the constants that a prediction rests on.
struct Platform {
  Library library;
  Accelerator accelerator;
  Stack stack;
};

inline constexpr std::string_view kDefaultStack = "nemo";

/// The `stack` is a preset or a user's file; the `profile` is "nccl", "ideal" or a user's file.
Platform platform_for(const GpuSpec& gpu, const std::string& stack, const std::string& profile);

}  // namespace astra
