#include <cstdint>
#include <variant>

#include "workload/training/documents.h"

// Counts are of multiplications, each of which is six operations over both passes.

namespace astra {
namespace {

/// Whether a query counts the keys that it sees, or all before it.
enum class CountedKeys : std::uint8_t { kVisible, kCausal };

double mixing(const Attention& shape, const TrainingPlan& plan, CountedKeys keys) {
  const double width = 1.0 * shape.heads * (shape.head_dim + shape.value_dim);
  // An indexer scores every key in the forward pass alone.
  const double index = shape.indexer ? shape.indexer->heads * shape.indexer->head_dim / 3.0 : 0;
  return mean_over_documents(plan, [&](double length) {
    if (keys == CountedKeys::kCausal) return width * length / 2;
    return width * visible_keys(shape, length) + index * indexed_keys(shape, length);
  });
}

// The next two follow Megatron.
double mixing(const LinearAttention& shape, const TrainingPlan& /*plan*/, CountedKeys /*keys*/) {
  return (shape.delta_rule ? 4.0 : 2.0) * shape.value_heads * shape.key_dim * shape.value_dim;
}

double mixing(const StateSpace& shape, const TrainingPlan& /*plan*/, CountedKeys /*keys*/) {
  return 3.5 * shape.heads * shape.head_dim * shape.state;
}

double mixing(const ShortConvolution& /*shape*/, const TrainingPlan& /*plan*/,
              CountedKeys /*keys*/) {
  return 0;
}

double layer_count(const Model& model, const Layer& layer, const TrainingPlan& plan,
                   CountedKeys keys) {
  const auto [dense, routed] = layer_parameters(model, layer);
  // Looking a row up in a table is no arithmetic.
  double count = static_cast<double>(dense) - 1.0 * model.vocab * model.layer_embedding;
  if (layer.experts && model.experts) {
    count += static_cast<double>(routed) / model.experts->count * model.experts->top_k;
    if (keys == CountedKeys::kCausal)
      count -= 1.0 * model.hidden * model.experts->count;  // The router.
  }
  for (const Mixer& mixer : layer.mixers) {
    count += std::visit([&](const auto& shape) { return mixing(shape, plan, keys); }, mixer);
  }
  return count;
}

double model_flops(const Model& model, const TrainingPlan& plan, CountedKeys keys) {
  const double hidden = model.hidden;
  const double logits = hidden * model.vocab;
  double count = logits + hidden;
  const LayerCensus census(model);
  for (std::size_t kind = 0; kind < census.kinds.size(); ++kind) {
    count += census.counts[kind] * layer_count(model, census.kinds[kind], plan, keys);
  }
  if (model.mtp_layers > 0) {
    count += model.mtp_layers * (hidden * (2 * hidden + 3) + logits +
                                 layer_count(model, model.prediction_layer(), plan, keys));
  }
  return 6 * count;
}

}  // namespace

double mean_keys(const Attention& attention, int sequence) {
  return visible_keys(attention, sequence);
}

double flops_per_token(const Model& model, int sequence) {
  return flops_per_token(model, TrainingPlan{.sequence = sequence});
}

double flops_per_token(const Model& model, const TrainingPlan& plan) {
  return model_flops(model, plan, CountedKeys::kVisible);
}

double megatron_flops_per_token(const Model& model, const TrainingPlan& plan) {
  return model_flops(model, plan, CountedKeys::kCausal);
}

}  // namespace astra
