#pragma once

#include <vector>

#include "workload/training/stages.h"

namespace astra {

/// What one GPU of a stage has allocated at its fullest.
struct StageMemory {
  int layers = 0;
  Bytes weights;
  Bytes gradients;
  Bytes optimizer;
  Bytes activations;  ///< Kept for the micro-batches in flight.
  Bytes working;      ///< Recomputed activations, gathered weights and scratch gradients.

  Bytes total() const { return weights + gradients + optimizer + activations + working; }
};

/// What a framework cannot allocate: the driver's context, NCCL's buffers and fragments.
inline constexpr Bytes kReservedMemory = mebibytes(3072);

std::vector<StageMemory> peak_memory(const Training& training, const ModelWork& work,
                                     const Stages& stages);

/// The first of the stages that need most.
const StageMemory& fullest(const std::vector<StageMemory>& stages);

/// How many micro-batches have been through a chunk's forward pass, and not yet its backward, when
/// the stage holds most.
int in_flight(const TrainingPlan& plan, int stage, int chunk);

}  // namespace astra
