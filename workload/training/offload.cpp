#include "workload/training/offload.h"

#include <algorithm>

namespace astra {

Bytes offloaded_activations(const TrainingPlan& plan, const ModelWork& work, const Stages& stages,
                            int stage, int chunk) {
  Bytes size;
  int left = plan.offloaded_layers;
  for (int index = 0; index <= chunk && left > 0; ++index) {
    for (const auto [kind, count] : stages.chunk(stage, index)) {
      const int layers = !is_table(kind) ? std::min(count, left) : 0;
      if (index == chunk) size += work[kind].kept * layers;
      left -= layers;
    }
  }
  return size;
}

}  // namespace astra
