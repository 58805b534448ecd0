#include "workload/training/layers/parts.h"

namespace astra {

void add_norm(RankLayer& layer, Operator op) {
  layer.build.begin(op, Module::kNorm);
  layer.build.pointwise(5 * layer.state, 6 * layer.state, 2);
  layer.build.keep(layer.as_operand(layer.state));
  if (!layer.training.stack.dropout) return;
  layer.build.pointwise(layer.state / 2, 2.5 * layer.state);
  layer.build.keep_unless_full(layer.state / 2);
}

void add_mlp(RankLayer& layer, int ffn, Module module) {
  const double width = ffn / layer.tp;
  layer.build.begin(Operator::kMlpUp, module);
  layer.build.linear(
      {layer.tokens, layer.hidden, layer.model.gated ? 2 * width : width, Linear::Split::kColumns});

  const double out = 2 * layer.tokens * width;
  const double in = layer.model.gated ? 2 * out : out;
  layer.build.keep(layer.as_kept_gates(in));
  layer.build.begin(Operator::kMlpActivation, Module::kActivation, module);
  layer.build.pointwise(in + out, 2 * in + out);
  layer.build.keep(layer.as_operand(out));

  layer.build.begin(Operator::kMlpDown, module);
  layer.build.linear({layer.tokens, width, layer.hidden, Linear::Split::kRows});
}

}  // namespace astra
