#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "system/program/exchange.h"
#include "workload/training/training.h"

namespace astra {

/// What a dispatcher does, as Megatron Core runs it.
struct DispatcherTraits {
  std::string_view name;
  Dispatcher value;
  std::string_view megatron_type;
  std::string_view megatron_backend;  ///< Of the flex type.

  /// Every rank gets every token, by an all-gather, and a reduce-scatter brings them back.
  bool gathers = false;
  /// Without these it runs on NCCL. They are fitted to the libraries' published figures
  /// (docs/tasks/experts.md).
  std::optional<DispatchKernels> kernels;
  int sms_in_domain = 0;  ///< The kernels' default, for a group in one NVLink domain
  int sms_across = 0;     ///< and for one over several.
  bool sends_fp8 = false;
  bool can_pad = false;  ///< To a capacity, which fixes every shape in advance.
  /// Its permutation pads each expert's tokens as quantised GEMMs need, which saves two copies.
  bool aligns = false;

  int layout_kernels = 0;  ///< Count and index the tokens before they leave.
  int sort_kernels = 0;    ///< Put those that arrive in the order of their experts.
  /// The host's launches, once it has the counts of tokens, until the GPU has real work again.
  int restart_kernels = 0;

  /// The sender makes a copy of a token for each of its experts.
  constexpr bool copies_first() const { return !gathers && !kernels; }
};

/// In the order of `Dispatcher`.
inline constexpr auto kDispatchers = std::to_array<DispatcherTraits>({
    {.name = "alltoall",
     .value = Dispatcher::kAllToAll,
     .megatron_type = "alltoall",
     .can_pad = true,
     .layout_kernels = 8,
     .sort_kernels = 2,
     .restart_kernels = 2},
    {.name = "allgather",
     .value = Dispatcher::kAllGather,
     .megatron_type = "allgather",
     .gathers = true,
     .layout_kernels = 2,
     .sort_kernels = 8,
     .restart_kernels = 4},
    {.name = "deepep",
     .value = Dispatcher::kDeepEp,
     .megatron_type = "flex",
     .megatron_backend = "deepep",
     .kernels = DispatchKernels{.name = "deepep",
                                .latency_us = 44,
                                .doubling_us = 32,
                                .nvlink_efficiency = 0.815,
                                .network_efficiency = 0.93,
                                .token_us = 0.255,
                                .dispatch_gb_s = 36,
                                .combine_gb_s = 24,
                                .relay_sum_cost = 3},
     .sms_in_domain = 20,
     .sms_across = 20,
     .sends_fp8 = true,
     .aligns = true,
     .layout_kernels = 3,
     .sort_kernels = 5,
     .restart_kernels = 1},
    {.name = "hybridep",
     .value = Dispatcher::kHybridEp,
     .megatron_type = "flex",
     .megatron_backend = "hybridep",
     .kernels = DispatchKernels{.name = "hybridep",
                                .latency_us = 14,
                                .doubling_us = 32,
                                .nvlink_efficiency = 0.955,
                                .network_efficiency = 0.91,
                                .dispatch_gb_s = 47,
                                .combine_gb_s = 43},
     .sms_in_domain = 24,
     .sms_across = 8,
     .can_pad = true,
     .aligns = true,
     .layout_kernels = 3,
     .sort_kernels = 1,
     .restart_kernels = 2},
});

constexpr const DispatcherTraits& traits_of(Dispatcher dispatcher) {
  return kDispatchers[static_cast<std::size_t>(dispatcher)];
}

TokenChoice token_choice(const Experts& experts);

/// The SMs that the plan's dispatcher runs on; 0 if it leaves that to NCCL.
int dispatch_sms(const Training& training);

/// Whether the plan's tokens go to their experts in FP8.
bool dispatches_fp8(const TrainingPlan& plan);

/// What carries one rank's `tokens`, each of `width` elements, over its EP group. The gradient of
/// a dispatch is a combine, and that of a combine is a dispatch.
struct TokenTransfers {
  Transfer dispatch;
  Transfer combine;
};

struct ExpertLoads;
TokenTransfers token_transfers(const Training& training, const Experts& experts,
                               const ExpertLoads& loads, double tokens, double width);

}  // namespace astra
