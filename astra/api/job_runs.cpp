#include "astra/api/job_runs.h"

#include "astra/api/prediction.h"

namespace astra {
namespace {

Outcome outcome_of(const Iteration& iteration) {
  return {iteration, iteration.degrees, iteration.schedule, iteration.chunks,
          iteration.micro_batches};
}

}  // namespace

Prediction prediction_of(const Iteration& iteration) {
  const auto& [peak, usable, stages] = iteration.memory.value();
  const auto& [tokens_per_second, mfu] = iteration.throughput.value();
  return {outcome_of(iteration), peak, usable, stages, tokens_per_second, mfu};
}

JobRun run_user_job(const UserJob& job, const Topology& topology, const Settings& settings,
                    Notes& notes) {
  const Iteration iteration = run_iteration(job, topology, settings, notes);
  return iteration.memory ? JobRun{prediction_of(iteration)} : JobRun{outcome_of(iteration)};
}

Outcome run_text_job(TextWorkload workload, const Topology& topology, const TextJobOptions& options,
                     const Settings& settings, Notes& notes) {
  return outcome_of(text_iteration({std::move(workload), options}, topology, settings, notes));
}

Outcome run_trace_job(const TraceJob& job, const Topology& topology, const Settings& settings,
                      Notes& notes) {
  return outcome_of(trace_iteration(job, topology, settings, notes));
}

Outcome run_closed_form(TextWorkload workload, const BusbwTable& table, int gpus_per_node,
                        const TextJobOptions& options, Notes& notes) {
  return outcome_of(
      closed_form_iteration({std::move(workload), options}, table, gpus_per_node, notes));
}

Prediction predict(const Model& model, const TrainingPlan& plan, const Topology& topology,
                   const Platform& platform, const Settings& settings, Notes& notes,
                   const OperatorTimes& measured) {
  return prediction_of(model_iteration(model, plan, topology, platform, settings, notes, measured));
}

Prediction predict_memory(const ModelJob& job, const ClusterShape& cluster) {
  const auto [peak, usable, stages] = memory_use(job, cluster);
  return {.peak_memory = peak, .usable_memory = usable, .memory = stages};
}

void note_caveats(const Model& model, const TrainingPlan& plan, const Platform& platform,
                  const Prediction& prediction, Notes& notes) {
  note_plan_caveats(model, plan, platform,
                    {prediction.peak_memory, prediction.usable_memory, prediction.memory}, notes);
}

}  // namespace astra
