#include "workload/training/layers/parts.h"

namespace astra {
namespace {

struct AttentionCost {
  Time forward;
  Time backward;
  int kernels;
};

AttentionCost fused_attention(RankLayer& layer, double heads, double queries, int ring) {
  const Attention& shape = layer.model.attention;
  const double keys = mean_keys(shape, layer.plan.sequence) / ring;
  const double width = shape.head_dim + shape.value_dim;
  const FusedAttention kernel{heads, queries, keys, width, layer.plan.fp8_attention};
  const Time forward = attention_time(layer.training.gpu, kernel) * ring;
  return {forward, attention_backward_time(layer.training.gpu, kernel) * ring, ring};
}

/// Every score is written out, the masked ones too, and passes through a softmax and a dropout.
AttentionCost unfused_attention(RankLayer& layer, double heads, double queries) {
  const Accelerator& gpu = layer.training.gpu;
  const bool dropout = layer.training.stack.dropout;
  const double keys = layer.plan.sequence;
  const double scores = 2 * heads * queries * keys;
  layer.build.keep(dropout ? 2.5 * scores : scores);
  AttentionCost cost{streaming_time(gpu, (dropout ? 4.5 : 2) * scores),
                     streaming_time(gpu, (dropout ? 5.5 : 3) * scores), dropout ? 5 : 4};
  for (const Gemm& gemm : {Gemm{queries, keys, 1.0 * layer.model.attention.head_dim, heads},
                           Gemm{queries, 1.0 * layer.model.attention.value_dim, keys, heads}}) {
    cost.forward += gemm_time(gpu, gemm);
    cost.backward += gemm_time(gpu, {gemm.m, gemm.k, gemm.n, heads}) +
                     gemm_time(gpu, {gemm.k, gemm.n, gemm.m, heads});
  }
  return cost;
}

/// Over a ring of ranks, each attends to one rank's keys while the next one's arrive. That moves
/// an all-gather's bytes, and in the backward pass their gradients too.
void core_attention(RankLayer& layer, int ring) {
  const Attention& shape = layer.model.attention;
  const double width = shape.head_dim + shape.value_dim;
  const double heads = layer.plan.micro_batch * layer.heads * ring / layer.plan.cp;
  const double queries = static_cast<double>(layer.plan.sequence) / ring;
  const auto [once, back, kernels] = layer.plan.fused_attention
                                         ? fused_attention(layer, heads, queries, ring)
                                         : unfused_attention(layer, heads, queries);
  const double slowness = 1 / layer.training.stack.attention_speed;
  Action forward{.pass = Pass::kForward, .compute = once.scaled(slowness)};
  Action backward{.pass = Pass::kInputGradient, .compute = back.scaled(slowness)};
  if (ring > 1) {
    const Bytes size = Bytes::nearest(2 * layer.tokens * ring * layer.kv_heads * width);
    forward.transfer = {Collective::kAllGather, size, Axis::kCp};
    backward.transfer = {Collective::kAllGather, size * 2, Axis::kCp};
    forward.overlapped = backward.overlapped = layer.plan.overlap_cp;
    // Each step's result is merged into the output.
    const double merged = 6 * layer.tokens * layer.heads * shape.value_dim * ring;
    layer.build.pointwise(merged, merged, ring);
  }
  layer.build.custom(forward, backward, kernels);
}

void latent_projections(RankLayer& layer, const LatentAttention& latent) {
  const Attention& shape = layer.model.attention;
  const double narrow = latent.query_rank + latent.kv_rank + latent.rope_dim;
  const double query_inputs = latent.query_rank > 0 ? latent.query_rank : layer.hidden;
  const double expanded = shape.head_dim - latent.rope_dim + shape.value_dim;
  layer.build.linear({layer.own_tokens, layer.hidden, narrow});
  layer.build.pointwise(4 * layer.own_tokens * narrow, 6 * layer.own_tokens * narrow, 2);
  layer.build.keep(4 * layer.own_tokens * narrow);
  layer.build.linear(
      {layer.tokens, query_inputs, layer.heads * shape.head_dim, Linear::Split::kColumns});
  layer.build.linear(
      {layer.tokens, 1.0 * latent.kv_rank, layer.heads * expanded, Linear::Split::kColumns});
}

}  // namespace

void add_attention(RankLayer& layer) {
  const Attention& shape = layer.model.attention;
  const double rotated = (layer.heads + layer.kv_heads) * shape.head_dim;
  const double qkv = rotated + layer.kv_heads * shape.value_dim;
  const double context = layer.heads * shape.value_dim;

  layer.build.begin(Operator::kQkv, Module::kProjections);
  if (shape.latent) {
    latent_projections(layer, *shape.latent);
  } else {
    layer.build.linear({layer.tokens, layer.hidden, qkv, Linear::Split::kColumns});
  }
  // Rotary positions, or without them the copies that split the heads.
  layer.build.pointwise(4 * layer.tokens * rotated, 4 * layer.tokens * rotated, 2);
  layer.build.keep(2 * layer.tokens * qkv);

  const bool by_heads = layer.plan.context_exchange == ContextExchange::kAllToAll;
  layer.build.begin(Operator::kCoreAttention, Module::kCoreAttention);
  if (by_heads) layer.build.exchange(Collective::kAllToAll, 2 * layer.tokens * qkv, Axis::kCp);
  core_attention(layer, by_heads ? 1 : layer.plan.cp);
  if (by_heads) layer.build.exchange(Collective::kAllToAll, 2 * layer.tokens * context, Axis::kCp);
  layer.build.keep_unless_full(2 * layer.tokens * context);

  layer.build.begin(Operator::kAttentionOutput, Module::kProjections);
  layer.build.linear({layer.tokens, context, layer.hidden, Linear::Split::kRows});
}

}  // namespace astra
