#pragma once

#include <vector>

#include "workload/training/layers/parts.h"

namespace astra {

/// Each from the output of the layer's norm to its residual sum.
void add_mixer(RankLayer& layer, const Attention& shape);
void add_mixer(RankLayer& layer, const LinearAttention& shape);
void add_mixer(RankLayer& layer, const StateSpace& shape);
void add_mixer(RankLayer& layer, const ShortConvolution& shape);

/// A recurrence over a sequence that is cut into chunks. Within a chunk it is small matrix
/// products, and each chunk hands its state on to the next.
struct ChunkedScan {
  double inputs;   ///< Elements for each token, of one tensor-parallel rank,
  double outputs;  ///< as are these.
  std::vector<Gemm> products;
  double streamed;  ///< Bytes that its other kernels move.
  int other_kernels;
};

/// A rank scans whole sequences, so under CP it trades its tokens for a share of the heads. The
/// backward pass works the chunks' states out again, and then takes two products for each.
void add_scan(RankLayer& layer, const ChunkedScan& scan);

}  // namespace astra
