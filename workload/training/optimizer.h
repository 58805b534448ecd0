#pragma once

#include "workload/training/stages.h"

namespace astra {

/// One update of the weights on one rank. Its parts follow each other.
struct OptimizerStep {
  Bytes gathered;  ///< Over TP, where the optimizer needs whole matrices.
  Time on_gpu;
  Time on_host;  ///< With the copies there and back.
};

/// For a rank that works with `layers`, of whose weights it may own only a shard.
OptimizerStep optimizer_step(const Training& training, const ModelWork& work, const Chunk& layers);

/// The master weights and moments that such a rank keeps on its GPU.
Bytes optimizer_state(const Training& training, const ModelWork& work, const Chunk& layers);

}  // namespace astra
