#pragma once

#include <vector>

#include "astra/job/model_job.h"

namespace astra {

/// A plan's memory, against what a GPU can give. It takes no simulation.
struct MemoryUse {
  Bytes peak;  ///< Allocated on the fullest GPU.
  Bytes usable;
  std::vector<StageMemory> stages;

  bool fits() const { return peak <= usable; }
};

MemoryUse memory_use(std::vector<StageMemory> stages, const Accelerator& gpu);
MemoryUse memory_use(const ModelJob& job, const ClusterShape& cluster);

/// Tells of a plan that does not fit, of choices that had to give way, and of constants that no
/// measurement has checked.
void note_plan_caveats(const Model& model, const TrainingPlan& plan, const Platform& platform,
                       const MemoryUse& memory, Notes& notes);

}  // namespace astra
