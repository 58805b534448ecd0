#include <cmath>

#include "workload/training/layers/parts.h"

namespace astra {
namespace {

/// Megatron pads each rank's part of the vocabulary to a multiple of 128.
double vocabulary_of(const RankLayer& layer) {
  constexpr double kMultiple = 128;
  return kMultiple * std::ceil(layer.model.vocab / layer.tp / kMultiple);
}

LayerWork embedding_work(const Training& training) {
  RankLayer layer(training);
  const double vocabulary = vocabulary_of(layer);
  const double whole = 2 * layer.tokens * layer.hidden;
  layer.build.begin(Operator::kEmbedding);
  layer.build.add_weights({(vocabulary + layer.model.learned_positions) * layer.hidden});
  // The backward pass makes a dense gradient of the whole table, and adds it up.
  layer.build.pointwise(4 * whole, 2 * whole + 8 * vocabulary * layer.hidden, 4);
  if (layer.training.sequence_parallel()) {
    layer.build.exchange(Collective::kReduceScatter, whole, Axis::kTp);
  } else {
    const Transfer reduce{Collective::kAllReduce, Bytes::nearest(whole), Axis::kTp};
    layer.build.custom({.pass = Pass::kForward, .transfer = reduce}, {.pass = Pass::kInputGradient},
                       1);
  }
  return std::move(layer.build).finish();
}

LayerWork layer_work(const Training& training, bool with_experts) {
  RankLayer layer(training);
  const auto [dense, routed] = layer_parameters(layer.model, with_experts);
  layer.build.add_weights({static_cast<double>(dense) / layer.tp,
                           static_cast<double>(routed) / (layer.plan.ep * layer.plan.expert_tp())});
  layer.build.keep_always(layer.state);
  add_norm(layer, Operator::kAttentionNorm);
  add_attention(layer);
  add_norm(layer, Operator::kMlpNorm);
  layer.build.keep_unless_full(layer.state);
  if (with_experts && layer.model.experts) {
    if (layer.model.experts->shared_ffn > 0) add_mlp(layer, layer.model.experts->shared_ffn);
    add_experts(layer, *layer.model.experts);
  } else {
    add_mlp(layer, layer.model.ffn);
  }
  return std::move(layer.build).finish();
}

LayerWork head_work(const Training& training) {
  RankLayer layer(training);
  const double vocabulary = vocabulary_of(layer);
  const bool shares_table = layer.model.tied_embeddings && layer.plan.pp == 1;
  layer.build.add_weights({shares_table ? 0 : vocabulary * layer.hidden});
  layer.build.begin(Operator::kFinalNorm);
  layer.build.pointwise(2 * layer.state, 3 * layer.state);
  layer.build.keep(2 * layer.state);

  const double logits = layer.tokens * vocabulary;
  layer.build.begin(Operator::kLogits);
  layer.build.linear({layer.tokens, layer.hidden, vocabulary, Linear::Split::kColumns, 1, false});
  // The loss turns the logits into 32-bit probabilities, which it keeps.
  layer.build.pointwise(16 * logits, 8 * logits, 8);
  layer.build.keep(4 * logits);
  return std::move(layer.build).finish();
}

}  // namespace

ModelWork::ModelWork(const Training& training) {
  const Model& model = training.model;
  const auto& experts = model.experts;
  const bool has_dense_layers = !experts || experts->dense_layers > 0 || experts->period > 1;
  by_kind_ = {embedding_work(training),
              has_dense_layers ? layer_work(training, false) : LayerWork(),
              experts ? layer_work(training, true) : LayerWork(), head_work(training)};
}

}  // namespace astra
