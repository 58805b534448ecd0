#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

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

  double launch_us = 0;  ///< The host's time for one of the framework's operators.
  double pointwise_passes =
      1;                       ///< Bytes that memory-bound kernels move, over the least they could.
  double attention_speed = 1;  ///< Of its attention kernels, over the model's.
  double overlap_slowdown = 0;  ///< Compute time lost for each second of traffic beside it.

  /// The host's time in the framework for one pass of a linear layer, beside its launches.
  double module_us = 0;
  /// How much larger the overheads above are for each year that a release is older.
  double yearly_gain = 0;
  std::string release;   ///< Such as "26.08". Empty if its releases are not told apart.
  double years_old = 0;  ///< Of that release, against the newest that the constants describe.
  bool is_extrapolated = false;  ///< That release is later than those measured, or far earlier.
  bool fused_loss = false;       ///< One kernel turns 16-bit logits into their gradient, in place.
  /// Bytes of each weight's master copy and Adam's moments.
  int optimizer_bytes = 12;
  bool portable_attention = false;  ///< Its fused attention is FlashAttention 2, or older.

  /// The factor on the host's times and on `pointwise_passes` in this release.
  double overhead() const { return 1 + yearly_gain * years_old; }
  /// Makes it the release of this name, in which a date such as "25.11" or "2026.06" must occur.
  void set_release(std::string_view name_of_release);
};

/// The year and fraction of the date in a release's name, if it has one.
std::optional<double> release_date(std::string_view release);

inline constexpr auto kStackConstants =
    std::to_array<Constant<Stack>>({{"launch_us", &Stack::launch_us, 5, 200, 40},
                                    {"pointwise_passes", &Stack::pointwise_passes, 0.5, 4, 1.6},
                                    {"attention_speed", &Stack::attention_speed, 0.3, 1.5, 1},
                                    {"overlap_slowdown", &Stack::overlap_slowdown, 0.02, 1, 0.3},
                                    {"module_us", &Stack::module_us, 0, 1000, 200},
                                    {"yearly_gain", &Stack::yearly_gain, -0.2, 1, 0.1}});

Stack read_stack(const TextFile& file);

}  // namespace astra
