#include <algorithm>

#include "workload/training/documents.h"
#include "workload/training/layers/attention_core.h"

// As in Megatron, every tensor-parallel rank chooses the keys for all its context's tokens.

namespace astra {
namespace {

/// Projects each token to keys and their weights, and pools them by a softmax.
void compress_keys(RankLayer& layer, const Attention& shape, double key_dim) {
  const double width = (shape.indexer ? 4 : 2) * key_dim;
  const double bytes = 2 * layer.tokens * width;
  layer.build.linear({layer.tokens, layer.hidden, width});
  layer.build.pointwise(2 * bytes, 3 * bytes, 4);
  layer.build.keep(bytes);
}

/// It scores every key, and learns from the attention over those that it chose.
void score_keys(RankLayer& layer, const Attention& shape, const Indexer& indexer) {
  const Accelerator& gpu = layer.training.gpu;
  const double width = indexer.head_dim;
  const double queries = indexer.heads * width;
  const double inputs = shape.narrow_query() > 0 ? shape.narrow_query() : layer.hidden;
  layer.build.linear({layer.tokens, inputs, queries});
  layer.build.linear({layer.tokens, layer.hidden, indexer.heads + width});
  if (shape.compression > 0) compress_keys(layer, shape, width);
  layer.build.pointwise(4 * layer.tokens * queries, 4 * layer.tokens * queries, 3);
  layer.build.exchange(Collective::kAllGather, 2 * layer.tokens * layer.plan.cp * width, Axis::kCp);

  const auto [keys, by_rank] =
      document_load(layer.training, [&](double length) { return indexed_keys(shape, length); });
  const double chosen = std::min<double>(keys, indexer.top_k);
  const FusedAttention all{1.0 * indexer.heads, layer.tokens, keys, width};
  const FusedAttention few{1.0 * indexer.heads, layer.tokens, chosen, width};
  // The scores are written in 32 bits, and read to find the best.
  const Time forward = attention_time(gpu, all) + streaming_time(gpu, 8 * layer.tokens * keys);
  layer.build.set_load(by_rank);
  layer.build.custom({.pass = Pass::kForward, .compute = forward},
                     {.pass = Pass::kInputGradient, .compute = attention_backward_time(gpu, few)},
                     3);
  layer.build.keep(layer.tokens * (2 * queries + 4 * chosen));
}

}  // namespace

void add_key_selection(RankLayer& layer, const Attention& shape) {
  const bool scores = shape.indexer && shape.indexer->heads > 0;
  if (!scores && shape.compression == 0) return;
  layer.build.begin(Operator::kIndexer, Module::kProjections);
  if (shape.compression > 0) compress_keys(layer, shape, shape.head_dim);
  if (scores) score_keys(layer, shape, *shape.indexer);
}

}  // namespace astra
