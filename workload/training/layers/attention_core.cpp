#include "workload/training/layers/attention_core.h"

#include "workload/training/documents.h"

namespace astra {
namespace {

struct AttentionCost {
  Time forward;
  Time backward;
  int kernels;
};

AttentionCost fused_attention(RankLayer& layer, const Attention& shape, const HeadShape& own,
                              double heads, int ring) {
  // cuDNN launches two kernels in the forward pass and four in the backward.
  constexpr int kKernels = 3;
  const auto [keys, by_rank] =
      document_load(layer.training, [&](double length) { return visible_keys(shape, length); });
  layer.build.set_load(by_rank);
  const FusedAttention kernel{heads, 1.0 * layer.plan.sequence / ring, keys / ring,
                              1.0 * own.head_dim + own.value_dim, layer.plan.fp8_attention};
  return {attention_time(layer.training.gpu, kernel) * ring,
          attention_backward_time(layer.training.gpu, kernel) * ring, kKernels * ring};
}

/// Every score is written out, the masked ones too, and passes through a softmax and a dropout.
AttentionCost unfused_attention(RankLayer& layer, const HeadShape& own, double heads, int ring) {
  const Accelerator& gpu = layer.training.gpu;
  const bool dropout = layer.training.stack.dropout;
  const double keys = layer.plan.sequence;
  const double queries = keys / ring;
  const double scores = 2 * heads * queries * keys;
  layer.build.keep(dropout ? 2.5 * scores : scores);
  AttentionCost cost{streaming_time(gpu, (dropout ? 4.5 : 2) * scores),
                     streaming_time(gpu, (dropout ? 5.5 : 3) * scores), dropout ? 5 : 4};
  for (const Gemm& gemm : {Gemm{queries, keys, 1.0 * own.head_dim, heads},
                           Gemm{queries, 1.0 * own.value_dim, keys, heads}}) {
    cost.forward += gemm_time(gpu, gemm);
    cost.backward += gemm_time(gpu, {gemm.m, gemm.k, gemm.n, heads}) +
                     gemm_time(gpu, {gemm.k, gemm.n, gemm.m, heads});
  }
  return cost;
}

/// Over a ring of ranks, each attends to one rank's keys while the next one's arrive. That moves
/// an all-gather's bytes, and in the backward pass their gradients too.
void attend(RankLayer& layer, const Attention& shape, const HeadShape& own, int ring, Axis axis) {
  const double heads = layer.plan.micro_batch * own.heads * ring / layer.plan.cp;
  if (ring > 1) {
    // Each step's result is merged into the output, as are the sums of its softmax.
    const double merged = 6 * layer.tokens * own.outputs() * ring;
    layer.build.pointwise(merged, merged, 2 * ring);
  }
  const auto [once, back, kernels] = layer.plan.fused_attention
                                         ? fused_attention(layer, shape, own, heads, ring)
                                         : unfused_attention(layer, own, heads, ring);
  const Stack& stack = layer.training.stack;
  const bool portable = stack.portable_attention && layer.plan.fused_attention;
  const double slowness =
      1 / stack.attention_speed / (portable ? layer.training.gpu.portable_attention : 1);
  Action forward{.pass = Pass::kForward, .compute = once.scaled(slowness)};
  Action backward{.pass = Pass::kInputGradient, .compute = back.scaled(slowness)};
  if (ring > 1) {
    const Bytes size = Bytes::nearest(2 * layer.tokens * ring * own.keys_and_values());
    forward.transfer = {Collective::kAllGather, size, axis};
    backward.transfer = {Collective::kAllGather, size * 2, axis};
    forward.overlapped = backward.overlapped = layer.plan.overlap_cp;
  }
  layer.build.custom(forward, backward, kernels);
  layer.build.set_load(nullptr);
}

}  // namespace

void add_attention_core(RankLayer& layer, const Attention& shape, const HeadShape& own) {
  const int by_heads = layer.plan.cp_by_heads();
  const int ring = layer.plan.cp / by_heads;
  const auto trade_heads = [&](double width) {
    if (by_heads == 1) return;
    layer.build.exchange(Collective::kAllToAll, 2 * layer.tokens * width,
                         ring > 1 ? Axis::kCpHeads : Axis::kCp);
  };
  layer.build.begin(Operator::kCoreAttention, Module::kCoreAttention);
  trade_heads(own.inputs());
  attend(layer, shape, own, ring, by_heads > 1 ? Axis::kCpRing : Axis::kCp);
  trade_heads(own.outputs());
  layer.build.keep_unless_full(2 * layer.tokens * own.outputs());
}

}  // namespace astra
