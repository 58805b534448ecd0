#include "workload/training/layers/mixers.h"

// As Megatron's gated DeltaNet runs the kernels of flash-linear-attention.

namespace astra {

void add_mixer(RankLayer& layer, const LinearAttention& shape) {
  constexpr double kChunk = 64;
  const double tokens = layer.tokens;
  const double heads = shape.value_heads / layer.tp;
  const double key = shape.key_dim;
  const double value = shape.value_dim;
  const double qkv = 2 * shape.key_heads / layer.tp * key + heads * value;
  const double decays = !shape.delta_rule ? 0 : shape.decay_rank > 0 ? heads * key : heads;
  const double inputs = qkv + heads * value + decays + (shape.delta_rule ? heads : 0);

  layer.build.begin(Operator::kMixerInput, Module::kProjections);
  double direct = inputs;
  for (const auto& [rank, width] :
       {std::pair<double, double>{shape.decay_rank, decays}, {shape.gate_rank, heads * value}}) {
    if (rank == 0) continue;
    layer.build.linear({layer.own_tokens, layer.hidden, rank});
    layer.build.linear({tokens, rank, width, Linear::Split::kColumns});
    direct -= width;
  }
  layer.build.linear({tokens, layer.hidden, direct, Linear::Split::kColumns});
  // The convolution, or without one an activation.
  layer.build.pointwise(4 * tokens * qkv, 6 * tokens * qkv);
  layer.build.keep(2 * tokens * (inputs + qkv));

  const double chunks = heads * tokens / kChunk;
  // The state's update, a chunk's own scores, and the output from both.
  std::vector<Gemm> products{{key, value, kChunk, chunks},
                             {kChunk, kChunk, key, chunks},
                             {kChunk, value, key + kChunk, chunks}};
  if (shape.delta_rule) {
    // Queries and keys are normalised, and repeated for each head of values.
    const double normalised = 4 * tokens * heads * key;
    layer.build.pointwise(2 * normalised + 6 * tokens * decays,
                          3 * normalised + 10 * tokens * decays, 6);
    layer.build.keep(normalised + 4 * tokens * decays + 2 * tokens * heads * kChunk);
    // A triangular system of the keys' products corrects the keys and values, as does the state.
    products.insert(products.end(), {{kChunk, kChunk, key, chunks},
                                     {kChunk, key + value, kChunk, chunks},
                                     {kChunk, value, key, chunks}});
  }
  add_scan(layer, {.inputs = inputs,
                   .outputs = heads * value,
                   .products = std::move(products),
                   .streamed = 8 * tokens * decays + 6 * tokens * heads * kChunk,
                   .other_kernels = 2});
}

}  // namespace astra
