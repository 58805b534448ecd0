#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "system/core/units.h"
#include "system/input/text/names.h"

namespace astra {

/// The parts that a model's time is made of. Each is a line of the reports.
enum class Operator : std::uint8_t {
  kEmbedding,
  kAttentionNorm,  ///< With the residual connection, as is the MLP's.
  kQkv,
  kCoreAttention,
  kAttentionOutput,
  kMlpNorm,
  kMlpUp,  ///< A plain MLP, or the shared experts.
  kMlpActivation,
  kMlpDown,
  kRouter,  ///< With the dispatch of tokens to experts.
  kExpertUp,
  kExpertActivation,
  kExpertDown,
  kCombine,
  kFinalNorm,
  kLogits,  ///< With the loss.
  kParameters,
  kGradients,
  kOptimizer,
  kIndexer,     ///< Of sparse attention, with the compression of its keys.
  kMixerInput,  ///< Of a mixer other than softmax attention, with its convolution.
  kScan,
  kMixerOutput,
  kResidualMixing,  ///< Hyper-connections, and a layer's own embedding.
  kMtpInput,        ///< The embedding, norms and projection before a predicting layer.
};

inline constexpr auto kOperators =
    std::to_array<Named<Operator>>({{"embedding", Operator::kEmbedding},
                                    {"attention_norm", Operator::kAttentionNorm},
                                    {"qkv", Operator::kQkv},
                                    {"core_attention", Operator::kCoreAttention},
                                    {"attention_output", Operator::kAttentionOutput},
                                    {"mlp_norm", Operator::kMlpNorm},
                                    {"mlp_up", Operator::kMlpUp},
                                    {"mlp_activation", Operator::kMlpActivation},
                                    {"mlp_down", Operator::kMlpDown},
                                    {"router", Operator::kRouter},
                                    {"expert_up", Operator::kExpertUp},
                                    {"expert_activation", Operator::kExpertActivation},
                                    {"expert_down", Operator::kExpertDown},
                                    {"combine", Operator::kCombine},
                                    {"final_norm", Operator::kFinalNorm},
                                    {"logits", Operator::kLogits},
                                    {"parameters", Operator::kParameters},
                                    {"gradients", Operator::kGradients},
                                    {"optimizer", Operator::kOptimizer},
                                    {"indexer", Operator::kIndexer},
                                    {"mixer_input", Operator::kMixerInput},
                                    {"scan", Operator::kScan},
                                    {"mixer_output", Operator::kMixerOutput},
                                    {"residual_mixing", Operator::kResidualMixing},
                                    {"mtp_input", Operator::kMtpInput}});

/// One operator on one GPU, for one micro-batch of one layer; the optimizer's is for an iteration.
struct MeasuredTime {
  Time forward;
  std::optional<Time> backward;  ///< If absent, the model's ratio to `forward` holds.
};

/// A user's measurements, which replace the model's times.
class OperatorTimes {
 public:
  std::optional<MeasuredTime>& operator[](Operator op) {
    return times_[static_cast<std::size_t>(op)];
  }
  const std::optional<MeasuredTime>& operator[](Operator op) const {
    return times_[static_cast<std::size_t>(op)];
  }

 private:
  std::array<std::optional<MeasuredTime>, kOperators.size()> times_;
};

}  // namespace astra
