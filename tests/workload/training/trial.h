#pragma once

#include <fmt/core.h>

#include "astra/job/model_job.h"
#include "tests/support.h"
#include "workload/training/plan_check.h"

namespace astra::test {

inline constexpr int kHidden = 1024;
inline constexpr int kSequence = 2048;

inline Model small_model(int layers = 8) {
  return {.name = "small",
          .layers = layers,
          .hidden = kHidden,
          .ffn = 4 * kHidden,
          .vocab = 8192,
          .attention = {.heads = 16, .kv_heads = 16, .head_dim = 64, .value_dim = 64}};
}

/// A job on 32 GPUs that overlaps nothing until a test says so.
struct Trial {
  Model model = small_model();
  TrainingPlan plan{.gpus = 32, .sequence = kSequence, .global_batch = 64};
  Topology cluster = plain_cluster("rail-optimized", 32, R"(, "routing": "spray")");
  Platform platform = platform_for(cluster.gpu, "megatron-lm", "ideal");
  OperatorTimes measured;

  Training training() const {
    return {model, plan, platform.accelerator, platform.stack, cluster.shape, measured};
  }
  Prediction run(const Settings& settings = ideal("analytical")) const {
    Notes notes;
    return predict(model, plan, cluster, platform, settings, notes, measured);
  }
};

inline PassResult sum_of(const Prediction& prediction, std::string_view layer) {
  PassResult sum;
  for (const LayerResult& row : prediction.outcome.result.layers) {
    if (row.name != layer) continue;
    for (const PassResult& pass : row.passes) sum += pass;
  }
  return sum;
}

inline Time exposed(const Prediction& prediction, Cause cause) {
  return prediction.outcome.result.summary()[cause];
}

}  // namespace astra::test
