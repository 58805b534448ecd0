#include <algorithm>

#include "workload/training/layers/attention_core.h"
#include "workload/training/layers/mixers.h"

// The projections around softmax attention, as Megatron Core launches them.

namespace astra {
namespace {

/// Each rank narrows its own tokens with the whole weight, and then normalises them.
void narrow_and_norm(RankLayer& layer, double width) {
  const double bytes = 2 * layer.own_tokens * width;
  layer.build.linear({layer.own_tokens, layer.hidden, width});
  layer.build.pointwise(2 * bytes, 3 * bytes);
  layer.build.keep(bytes + layer.as_operand(bytes));
}

void latent_projections(RankLayer& layer, const Attention& shape, const LatentAttention& latent,
                        const HeadShape& own) {
  if (latent.query_rank > 0) narrow_and_norm(layer, latent.query_rank);
  narrow_and_norm(layer, latent.kv_rank + latent.rope_dim);
  // Each of the two projections of the hidden state quantises it for itself.
  if (layer.training.fp8()) layer.build.keep(layer.as_operand(layer.state));

  const double query_inputs = latent.query_rank > 0 ? latent.query_rank : layer.hidden;
  const double expanded = own.heads * (shape.head_dim - latent.rope_dim + shape.value_dim);
  layer.build.begin(Operator::kQkv, Module::kLatentUp);
  layer.build.linear(
      {layer.tokens, query_inputs, own.heads * shape.head_dim, Linear::Split::kColumns});
  layer.build.linear({layer.tokens, 1.0 * latent.kv_rank, expanded, Linear::Split::kColumns});
  // One kernel rotates the queries in place. Another parts the keys from the values, and gives
  // each head the rotated key.
  const double moved =
      2 * layer.tokens * (2 * own.heads * latent.rope_dim + expanded + own.keys_and_values());
  layer.build.pointwise(moved, moved, 2);
}

void plain_projections(RankLayer& layer, const Attention& shape, const HeadShape& own) {
  const double queries = own.heads * shape.head_dim;
  const double keys = shape.key_values == KeyValues::kBorrowed ? 0 : own.kv_heads * shape.head_dim;
  const double values = shape.key_values == KeyValues::kBoth ? own.kv_heads * shape.value_dim : 0;
  if (shape.query_rank > 0) {
    narrow_and_norm(layer, shape.query_rank);
    layer.build.linear({layer.tokens, 1.0 * shape.query_rank, queries, Linear::Split::kColumns});
  }
  const double gate = shape.output_gate ? own.heads * shape.value_dim : 0;
  if (const double direct = (shape.query_rank > 0 ? 0 : queries) + keys + values + gate;
      direct > 0) {
    layer.build.linear({layer.tokens, layer.hidden, direct, Linear::Split::kColumns});
  }
  const double rotated = 2 * layer.tokens * (queries + keys);
  if (shape.qk_norm) {
    layer.build.pointwise(2 * rotated, 3 * rotated, 2);
    layer.build.keep(rotated);
  }
  // Rotary positions, or without them the copies that split the heads, and a copy of the values.
  layer.build.pointwise(2 * rotated, 2 * rotated, 3);
}

void output_projections(RankLayer& layer, const Attention& shape, double heads) {
  double width = heads * shape.value_dim;
  const double context = 2 * layer.tokens * width;
  layer.build.begin(Operator::kAttentionOutput, Module::kProjections);
  if (shape.output_gate) {
    if (shape.latent) {
      layer.build.linear({layer.tokens, layer.hidden, width, Linear::Split::kColumns});
    }
    layer.build.pointwise(3 * context, 5 * context);
    layer.build.keep(context + layer.as_operand(context));
  }
  if (shape.output_rank > 0) {
    const double groups = std::max(1.0, shape.output_groups / layer.tp);
    const double rank = shape.output_rank;
    layer.build.linear({layer.tokens, width / groups, rank, Linear::Split::kNone, groups});
    width = groups * rank;
    layer.build.keep(layer.as_operand(2 * layer.tokens * width));
  }
  layer.build.linear({layer.tokens, width, layer.hidden, Linear::Split::kRows});
}

HeadShape heads_of(const RankLayer& layer, const Attention& shape) {
  const double heads = shape.heads / layer.tp;
  // Sparse attention reads the latent itself, which all heads share: its expansion is absorbed
  // into the queries and the output.
  if (shape.latent && shape.indexer) {
    return {heads, 1, shape.latent->kv_rank + shape.latent->rope_dim, shape.latent->kv_rank};
  }
  const double kv_heads = shape.latent ? heads : std::max(1.0, shape.kv_heads / layer.tp);
  return {heads, kv_heads, shape.head_dim, shape.value_dim};
}

}  // namespace

void add_mixer(RankLayer& layer, const Attention& shape) {
  const HeadShape own = heads_of(layer, shape);
  layer.build.begin(Operator::kQkv, Module::kProjections);
  if (shape.latent) {
    latent_projections(layer, shape, *shape.latent, own);
  } else {
    plain_projections(layer, shape, own);
  }
  layer.build.keep(2 * layer.tokens * own.inputs());
  add_key_selection(layer, shape);
  add_attention_core(layer, shape, own);
  output_projections(layer, shape, own.heads);
}

}  // namespace astra
