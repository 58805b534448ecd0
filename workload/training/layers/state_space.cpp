#include <algorithm>

#include "workload/training/layers/mixers.h"

// As Megatron's Mamba mixer runs the fused kernels of mamba_ssm, which keep only their input and
// their output. The first Mamba is priced as if it too ran in chunks.

namespace astra {

void add_mixer(RankLayer& layer, const StateSpace& shape) {
  constexpr double kUsualHeadDim = 64;
  const double tokens = layer.tokens;
  const double inner = shape.heads / layer.tp * shape.head_dim;
  const double head_dim = shape.step_rank > 0 ? kUsualHeadDim : shape.head_dim;
  const double heads = inner / head_dim;
  const double groups = std::max(1.0, shape.groups / layer.tp);
  const double state = shape.state;
  const double filtered = inner + 2 * groups * state;
  const double inputs = inner + filtered + heads;

  layer.build.begin(Operator::kMixerInput, Module::kProjections);
  layer.build.linear({tokens, layer.hidden, inputs, Linear::Split::kColumns});
  layer.build.pointwise(4 * tokens * filtered, 10 * tokens * filtered);
  layer.build.keep(2 * tokens * inputs);
  if (shape.step_rank > 0) {
    layer.build.linear({tokens, inner, shape.step_rank + 2 * state});
    layer.build.linear({tokens, 1.0 * shape.step_rank, inner});
    layer.build.keep(4 * tokens * inner);
  }

  const double chunk = shape.chunk;
  const double chunks = tokens / chunk;
  add_scan(layer, {.inputs = inputs,
                   .outputs = inner,
                   // A group's scores within a chunk, each chunk's state, and the output from both.
                   .products = {{chunk, chunk, state, groups * chunks},
                                {head_dim, state, chunk, heads * chunks},
                                {chunk, head_dim, chunk + state, heads * chunks}},
                   // The steps are summed, and the states passed on, in 32 bits.
                   .streamed = 10 * tokens * heads + 8 * chunks * inner * state,
                   .other_kernels = 2});
}

}  // namespace astra
