#pragma once

#include "workload/training/layers/parts.h"

namespace astra {

/// What one tensor-parallel rank's attention kernel is given. Widths are for each token.
struct HeadShape {
  double heads;
  double kv_heads;
  int head_dim;
  int value_dim;

  double keys_and_values() const { return kv_heads * (head_dim + value_dim); }
  double inputs() const { return heads * head_dim + keys_and_values(); }
  double outputs() const { return heads * value_dim; }
};

/// From queries, keys and values to each head's output, with the traffic of CP.
void add_attention_core(RankLayer& layer, const Attention& shape, const HeadShape& own);
/// The compression of keys, and the indexer that chooses among them, where there are such.
void add_key_selection(RankLayer& layer, const Attention& shape);

}  // namespace astra
