#include "workload/training/layers/mixers.h"

namespace astra {

/// Under CP a rank needs a few tokens of its neighbour's, which are not counted.
void add_mixer(RankLayer& layer, const ShortConvolution& /*shape*/) {
  const double width = layer.hidden / layer.tp;
  const double one = 2 * layer.tokens * width;
  layer.build.begin(Operator::kMixerInput, Module::kProjections);
  layer.build.linear({layer.tokens, layer.hidden, 3 * width, Linear::Split::kColumns});
  // A gate, the filter, and another gate.
  layer.build.pointwise(8 * one, 13 * one, 3);
  layer.build.keep(5 * one + layer.as_operand(one));
  layer.build.begin(Operator::kMixerOutput, Module::kProjections);
  layer.build.linear({layer.tokens, width, layer.hidden, Linear::Split::kRows});
}

}  // namespace astra
