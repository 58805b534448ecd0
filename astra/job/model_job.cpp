#include "astra/job/model_job.h"

namespace astra {
Training training_of(const ModelJob& job, const TrainingPlan& plan, const ClusterShape& cluster) {
  return {job.model, plan, job.platform.accelerator, job.platform.stack, cluster, job.measured};
}

std::vector<StageMemory> memory_by_stage(const ModelJob& job, const TrainingPlan& plan,
                                         const ClusterShape& cluster) {
  const Training training = training_of(job, plan, cluster);
  return peak_memory(training, ModelWork(training), Stages(job.model, plan));
}

std::string_view schedule_name(const TrainingPlan& plan) {
  return plan.pp == 1 ? "none" : name_of(kSchedules, plan.chosen_schedule());
}

}  // namespace astra
