#pragma once

#include <array>
#include <string>

#include "system/input/json/constant.h"
#include "workload/training/training_plan.h"

namespace astra {

/// The training software: its defaults, how it is built, and what it costs.
struct Stack {
  std::string name;
  bool checked = false;  ///< Against measured training runs.
  /// What it does unless told otherwise. The degrees and the batch mean nothing here.
  TrainingPlan defaults;

  bool dropout = false;
  bool fused_accumulation = false;  ///< A weight's GEMM adds straight into its gradient.
  /// A layer's input gradient is reduced over TP while its weight gradient is worked out.
  bool hides_input_gradient = false;
  int gradient_bytes = 4;   ///< Of each gradient as it is kept,
  int reduction_bytes = 4;  ///< and as it is sent.

  double launch_us = 0;  ///< The host's time for one kernel.
  double pointwise_passes =
      1;                       ///< Bytes that memory-bound kernels move, over the least they could.
  double attention_speed = 1;  ///< Of its attention kernels, over the model's.
  double overlap_slowdown = 0;  ///< Compute time lost for each second of traffic beside it.
};

inline constexpr auto kStackConstants =
    std::to_array<Constant<Stack>>({{"launch_us", &Stack::launch_us, 5, 200, 40},
                                    {"pointwise_passes", &Stack::pointwise_passes, 1, 4, 1.5},
                                    {"attention_speed", &Stack::attention_speed, 0.4, 1.1, 1},
                                    {"overlap_slowdown", &Stack::overlap_slowdown, 0.02, 1, 0.3}});

Stack read_stack(const TextFile& file);

}  // namespace astra
