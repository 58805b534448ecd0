#pragma once

#include <variant>
#include <vector>

#include "astra/job/user_job.h"
#include "astra/run/simulate.h"
#include "workload/text/busbw_table.h"

// Running a job without a `Simulator`.

namespace astra {

/// A result, with what was run to get it.
struct Outcome {
  Result result;
  Degrees degrees;
  std::string schedule;  ///< "none" without a pipeline.
  int chunks = 1;
  int micro_batches = 1;
};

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

/// Only a model has a whole prediction; any other job has just its outcome.
struct JobRun {
  std::variant<Outcome, Prediction> answer;

  const Prediction* prediction() const { return std::get_if<Prediction>(&answer); }
  const Outcome& outcome() const {
    return prediction() != nullptr ? prediction()->outcome : std::get<Outcome>(answer);
  }
};

JobRun run_user_job(const UserJob& job, const Topology& topology, const Settings& settings,
                    Notes& notes);

Outcome run_text_job(TextWorkload workload, const Topology& topology, const TextJobOptions& options,
                     const Settings& settings, Notes& notes);
Outcome run_trace_job(const TraceJob& job, const Topology& topology, const Settings& settings,
                      Notes& notes);
/// SimAI's closed form with its table of bus bandwidths, and no network.
Outcome run_closed_form(TextWorkload workload, const BusbwTable& table, int gpus_per_node,
                        const TextJobOptions& options, Notes& notes);

/// One iteration of `model` on the first GPUs of `topology`. The platform's library stands in for
/// the settings' profile. Throws an InputError for a plan that cannot run.
Prediction predict(const Model& model, const TrainingPlan& plan, const Topology& topology,
                   const Platform& platform, const Settings& settings, Notes& notes,
                   const OperatorTimes& measured = {});
/// A prediction of the memory alone, which takes no simulation.
Prediction predict_memory(const ModelJob& job, const ClusterShape& cluster);

/// Tells of a plan that does not fit, of choices that had to give way, and of constants that no
/// measurement has checked.
void note_caveats(const Model& model, const TrainingPlan& plan, const Platform& platform,
                  const Prediction& prediction, Notes& notes);

}  // namespace astra
