#include "workload/training/memory.h"

#include <algorithm>

#include "workload/schedule/traits.h"
#include "workload/training/optimizer.h"

namespace astra {
namespace {

/// A 32-bit master weight and Adam's two moments.
constexpr double kOptimizerBytes = 12;

void add_state(const Training& training, const Weights& weights, StageMemory& memory) {
  const auto held = [&](Sharding from) {
    return training.plan.sharding >= from ? shard_of(training, weights) : weights.total();
  };
  // Fully sharded weights are cast from the master copy as they are gathered. FP8 keeps two casts
  // beside the 16-bit weight.
  const double weight_bytes = training.fp8() ? 4 : 2;
  if (training.plan.sharding != Sharding::kParameters) {
    memory.weights = Bytes::nearest(weight_bytes * weights.total());
  }
  memory.gradients = Bytes::nearest(training.stack.gradient_bytes * held(Sharding::kGradients));
  memory.optimizer = Bytes::nearest(kOptimizerBytes * held(Sharding::kOptimizer));
}

/// The whole copies that a sharded layer needs while it runs: its gradient, its weights and the
/// next layer's.
Bytes unsharded_copies(const Training& training, const LayerWork& layer) {
  const Sharding sharding = training.plan.sharding;
  if (sharding < Sharding::kGradients) return {};
  const int weight_copies = sharding == Sharding::kParameters ? 2 : 0;
  return Bytes::nearest(layer.weights.total() *
                        (2 * weight_copies + training.stack.reduction_bytes));
}

}  // namespace

int in_flight(const TrainingPlan& plan, int stage, int chunk) {
  const PipelineShape shape{plan.pp, plan.chunks, plan.micro_batches()};
  return traits_of(plan.chosen_schedule()).in_flight(shape, stage, chunk);
}

std::vector<StageMemory> peak_memory(const Training& training, const ModelWork& work,
                                     const Stages& stages) {
  std::vector<StageMemory> all(training.plan.pp);
  for (int stage = 0; stage < training.plan.pp; ++stage) {
    StageMemory& memory = all[stage];
    memory.layers = stages.layers(stage);
    add_state(training, stages.weights(stage, work), memory);
    std::vector<Bytes> scratch(work.kinds());
    for (int chunk = 0; chunk < stages.chunks(); ++chunk) {
      const std::int64_t batches = in_flight(training.plan, stage, chunk);
      for (const auto [kind, count] : stages.chunk(stage, chunk)) {
        const LayerWork& layer = work[kind];
        memory.activations += layer.kept * (batches * count);
        memory.working =
            std::max(memory.working, layer.recomputed + unsharded_copies(training, layer));
        scratch[static_cast<std::size_t>(kind)] = layer.scratch;
      }
    }
    if (training.plan.sharding >= Sharding::kGradients) continue;
    for (const Bytes size : scratch) memory.working += size;
  }
  return all;
}

const StageMemory& fullest(const std::vector<StageMemory>& stages) {
  return *std::ranges::max_element(stages, {}, &StageMemory::total);
}

}  // namespace astra
