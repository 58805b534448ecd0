#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "system/input/text/names.h"
#include "workload/compute/precision.h"
#include "workload/schedule/schedule.h"
#include "workload/training/graph_scope.h"
#include "workload/training/recompute.h"

namespace astra {

/// What is divided among the data-parallel ranks. Each level includes those before it. kHybrid
/// divides the same as kParameters, but by default only within an NVLink domain.
enum class Sharding : std::uint8_t { kNone, kOptimizer, kGradients, kParameters, kHybrid };

inline constexpr auto kShardings =
    std::to_array<Named<Sharding>>({{"none", Sharding::kNone},
                                    {"zero1", Sharding::kOptimizer},
                                    {"zero2", Sharding::kGradients},
                                    {"zero3", Sharding::kParameters},
                                    {"hsdp", Sharding::kHybrid},
                                    {"fsdp", Sharding::kParameters}});

/// How context-parallel ranks share a sequence's attention.
enum class ContextExchange : std::uint8_t { kRing, kAllToAll };

inline constexpr auto kContextExchanges = std::to_array<Named<ContextExchange>>(
    {{"ring", ContextExchange::kRing}, {"all-to-all", ContextExchange::kAllToAll}});

/// What carries tokens to their experts and back. Each has a row in experts/dispatcher.h.
enum class Dispatcher : std::uint8_t { kAllToAll, kAllGather, kDeepEp, kHybridEp };

enum class Optimizer : std::uint8_t { kAdam, kMuon };

inline constexpr auto kOptimizers =
    std::to_array<Named<Optimizer>>({{"adam", Optimizer::kAdam}, {"muon", Optimizer::kMuon}});

struct DocumentLengths;
struct ExpertRouting;

/// How a model is trained on its GPUs. Ranks run TP fastest, then CP, then DP, then PP.
struct TrainingPlan {
  int gpus = 1;
  int tp = 1;
  int pp = 1;
  int chunks = 1;  ///< Virtual stages on each pipeline rank.
  int cp = 1;
  int ep = 1;
  std::optional<int> etp;  ///< By default the largest divisor of TP that leaves room for EP.

  int sequence = 2048;
  int micro_batch = 1;  ///< In sequences, as is the global batch.
  int global_batch = 1;

  Schedule schedule = nullptr;  ///< By default 1F1B, interleaved if there are several chunks.
  bool embedding_slot = false;  ///< The embedding takes the place of a layer in the pipeline.
  bool loss_slot = false;

  Precision precision = Precision::kBf16;
  Recompute recompute;
  Sharding sharding = Sharding::kNone;
  ContextExchange context_exchange = ContextExchange::kRing;
  bool sequence_parallel = false;  ///< Has no effect at TP 1.
  bool fused_attention = true;
  double expert_skew = 1;    ///< The busiest expert-parallel rank's tokens over the mean.
  double compute_scale = 1;  ///< Multiplies every compute time.

  bool overlap_gradients = false;
  bool prefetch_parameters = false;
  bool overlap_tp = false;
  bool overlap_cp = false;
  bool overlap_ep = false;  ///< One micro-batch's dispatch runs beside another's compute.

  bool fp8_attention = false;
  GraphScope graphs;

  Dispatcher dispatcher = Dispatcher::kAllToAll;
  std::shared_ptr<const ExpertRouting> routing;  ///< Without one, only `expert_skew` unbalances it.
  bool fused_experts = false;  ///< Their activation and quantisation are part of their GEMMs.
  bool fp8_dispatch = false;   ///< Tokens go to their experts in 8 bits, if the dispatcher can.
  std::optional<int> dispatch_sms;  ///< For a dispatcher's own kernels, in place of its default.
  bool fp8_expert_gates = false;    ///< The input of the experts' activation is kept in 8 bits.

  /// The model's layers on each virtual stage. If empty, they are spread evenly.
  std::vector<int> layout;
  /// The virtual stage of the multi-token prediction layers, if it is not the last.
  std::optional<int> mtp_stage;
  std::optional<int> first_stage_layers;  ///< Of a pipeline rank, over all its chunks.
  std::optional<int> last_stage_layers;

  std::optional<int> shard_group;  ///< HSDP: the ranks that share one copy. By default, all.
  Optimizer optimizer = Optimizer::kAdam;
  double offloaded_optimizer = 0;  ///< The share of its state and its step that is on the host.
  int offloaded_layers = 0;        ///< Of each stage, whose activations wait in the host's memory.

  /// Hierarchical CP: this many neighbours exchange heads, and a ring joins their groups.
  int cp_all_to_all = 1;
  std::shared_ptr<const DocumentLengths> documents;  ///< Packed into each sequence, if it is so.

  int dp() const { return gpus / (tp * cp * pp); }
  int micro_batches() const { return global_batch / (dp() * micro_batch); }
  /// What the pipeline is cut from: the layers, and the embedding and the loss if they count as
  /// such.
  int slots(int layers) const { return layers + (embedding_slot ? 1 : 0) + (loss_slot ? 1 : 0); }
  /// How many context-parallel ranks exchange heads; the rest of CP is a ring.
  int cp_by_heads() const {
    return context_exchange == ContextExchange::kAllToAll || cp == 1 ? cp : cp_all_to_all;
  }
  bool has_hierarchical_cp() const { return cp_by_heads() > 1 && cp_by_heads() < cp; }
  int expert_tp() const;
  int expert_dp() const { return gpus / (pp * ep * expert_tp()); }
  Schedule chosen_schedule() const;
  /// The parts that the model is cut into.
  std::int64_t virtual_stages() const;
  /// Whether one micro-batch's expert traffic does run beside another's compute.
  bool pairs_passes() const;
  std::int64_t tokens() const { return std::int64_t{global_batch} * sequence; }

  void set_overlap(bool on) {
    overlap_gradients = prefetch_parameters = overlap_tp = overlap_cp = on;
  }
};

}  // namespace astra
