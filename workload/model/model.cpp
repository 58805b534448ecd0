#include "workload/model/model.h"

#include <algorithm>
#include <cmath>

namespace astra {
namespace {

/// With only this share of the routed experts.
std::int64_t count_with(const Model& model, int experts_used, int experts) {
  const std::int64_t rows =
      std::int64_t{model.vocab} * (model.tied_embeddings ? 1 : 2) + model.learned_positions + 1;
  std::int64_t count = rows * model.hidden;
  const LayerCensus census(model);
  for (std::size_t kind = 0; kind < census.kinds.size(); ++kind) {
    const auto [dense, routed] = layer_parameters(model, census.kinds[kind]);
    count += census.counts[kind] * (dense + routed / experts * experts_used);
  }
  return count;
}

bool is_windowed(const Attention& attention, int layer) {
  const auto windowed_among = [&](int layers) {
    // A share is often a rounded fraction, such as 0.833.
    constexpr double kRounding = 0.05;
    return std::ceil(layers * attention.windowed_share - kRounding);
  };
  return attention.window > 0 && windowed_among(layer + 1) > windowed_among(layer);
}

}  // namespace

bool Model::has_experts(int layer) const {
  if (!experts) return false;
  if (!pattern.empty()) return pattern[layer % pattern.size()].experts;
  return layer >= experts->dense_layers && (layer + 1) % experts->period == 0;
}

Layer Model::layer(int index) const {
  if (!pattern.empty()) return pattern[index % pattern.size()];
  Attention own = attention;
  own.windowed_share = is_windowed(attention, index) ? 1 : 0;
  if (own.windowed_share == 0) {
    own.window = 0;
    own.chunked = false;
  }
  return {{own}, has_experts(index) ? 0 : ffn, has_experts(index)};
}

LayerCensus::LayerCensus(const Model& model) {
  kind_of.reserve(model.layers);
  for (int index = 0; index < model.layers; ++index) {
    Layer layer = model.layer(index);
    const auto kind = std::ranges::find(kinds, layer) - kinds.begin();
    if (kind == std::ssize(kinds)) {
      kinds.push_back(std::move(layer));
      counts.push_back(0);
    }
    ++counts[kind];
    kind_of.push_back(static_cast<int>(kind));
  }
}

LayerParameters layer_parameters(const Model& model, const Layer& layer) {
  const std::int64_t hidden = model.hidden;
  const std::int64_t matrices = model.gated ? 3 : 2;
  const std::int64_t norms = (layer.mixers.empty() ? 0 : 1) + (layer.has_mlp() ? 1 : 0);
  LayerParameters count{.dense = hidden * (norms + matrices * layer.ffn)};
  for (const Mixer& mixer : layer.mixers) count.dense += mixer_parameters(mixer, model.hidden);
  // Its table, a projection of the model's embedding, a gate, and a projection back.
  count.dense += (model.vocab + 3 * hidden) * model.layer_embedding;
  if (const std::int64_t streams = model.residual_streams; streams > 1) {
    count.dense += norms * streams * hidden * streams * (streams + 2);
  }
  if (!layer.experts || !model.experts) return count;
  const Experts& experts = *model.experts;
  count.dense += hidden * (experts.count + matrices * experts.shared_ffn + 2 * experts.latent);
  count.routed =
      matrices * (experts.latent > 0 ? experts.latent : hidden) * experts.ffn * experts.count;
  return count;
}

LayerParameters layer_parameters(const Model& model, bool with_experts) {
  const bool experts = with_experts && model.experts;
  return layer_parameters(model, Layer{{model.attention}, experts ? 0 : model.ffn, experts});
}

std::int64_t parameter_count(const Model& model) { return count_with(model, 1, 1); }

std::int64_t prediction_parameter_count(const Model& model) {
  const auto [dense, routed] = layer_parameters(model, model.prediction_layer());
  const std::int64_t hidden = model.hidden;
  return model.mtp_layers * (dense + routed + hidden * (2 * hidden + 3));
}

std::int64_t active_parameter_count(const Model& model) {
  return model.experts ? count_with(model, model.experts->top_k, model.experts->count)
                       : parameter_count(model);
}

}  // namespace astra
