#pragma once

#include <optional>
#include <vector>

#include "astra/job/text_job.h"
#include "astra/presets/platform.h"
#include "workload/training/memory.h"

namespace astra {

struct ModelJob {
  Model model;
  Platform platform;
  TrainingPlan plan;
  OperatorTimes measured;
  std::optional<double> tokens;  ///< To train on.
};

/// The job under `plan`, which need not be its own. It refers to all three.
Training training_of(const ModelJob& job, const TrainingPlan& plan, const ClusterShape& cluster);
/// What one GPU of each stage holds at its fullest. It takes no simulation.
std::vector<StageMemory> memory_by_stage(const ModelJob& job, const TrainingPlan& plan,
                                         const ClusterShape& cluster);

/// "none" without a pipeline.
std::string_view schedule_name(const TrainingPlan& plan);

struct Prediction {
  Outcome outcome;
  Bytes peak_memory;  ///< Allocated on the fullest GPU.
  Bytes usable_memory;
  std::vector<StageMemory> memory;  ///< By stage.
  double tokens_per_second = 0;
  double mfu = 0;  ///< The model's arithmetic over the GPUs' peak at the plan's precision.

  bool fits() const { return peak_memory <= usable_memory; }
  double days_to_train(double tokens) const { return tokens / tokens_per_second / 86400; }
};

/// One iteration of `model` on the first GPUs of `topology`. The platform's library stands in for
/// the settings' profile. Throws an InputError for a plan that cannot run.
Prediction predict(const Model& model, const TrainingPlan& plan, const Topology& topology,
                   const Platform& platform, const Settings& settings, Notes& notes,
                   const OperatorTimes& measured = {});

/// A prediction of the memory alone, which takes no simulation.
Prediction predict_memory(const ModelJob& job, const ClusterShape& cluster);

inline Bytes usable_memory(const Accelerator& gpu) { return gpu.memory - kReservedMemory; }

/// Tells of a plan that does not fit, of choices that had to give way, and of constants that no
/// measurement has checked.
void note_caveats(const Model& model, const TrainingPlan& plan, const Platform& platform,
                  const Prediction& prediction, Notes& notes);

}  // namespace astra
