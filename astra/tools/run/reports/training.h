#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "astra/job/model_job.h"

// What a model's run says beyond its time: its plan, its memory and its throughput.

namespace astra {

/// Adds "model", "plan", "memory" and "throughput".
void add_training_json(nlohmann::ordered_json& summary, const ModelJob& job,
                       const Prediction& prediction);

/// Such as "70.6B weights; 512 x 8192 tokens in micro-batches of 1; bf16, sharding zero1,
/// recompute none".
std::string training_line(const ModelJob& job);

std::string training_table(const ModelJob& job, const Prediction& prediction);

}  // namespace astra
