#include "astra/job/user_job.h"

#include "network/faults/faults.h"
#include "workload/training/lowering.h"
#include "workload/training/plan_check.h"

namespace astra {
namespace {

JobRun run_in_its_form(const UserJob& job, const Topology& topology, const Settings& settings,
                       Notes& notes) {
  if (const auto* trace = std::get_if<TraceJob>(&job.form)) {
    return {run_trace_job(*trace, topology, settings, notes)};
  }
  const ModelJob* model = job.model();
  if (model == nullptr) {
    const auto& [workload, options] = std::get<TextJob>(job.form);
    return {run_text_job(workload, topology, options, settings, notes)};
  }
  const Platform& platform = model->platform;
  Prediction prediction =
      predict(model->model, model->plan, topology, platform, settings, notes, model->measured);
  note_caveats(model->model, model->plan, platform, prediction, notes);
  return {std::move(prediction)};
}

}  // namespace

JobRun run_user_job(const UserJob& job, const Topology& topology, const Settings& settings,
                    Notes& notes) {
  JobRun run = run_in_its_form(job, topology, settings, notes);
  if (settings.faults) warn_of_late_faults(*settings.faults, run.outcome().result.total, notes);
  return run;
}

Program program_of(const UserJob& job, const Topology& topology, Notes& notes) {
  if (const auto* trace = std::get_if<TraceJob>(&job.form)) {
    return lower_trace_job(*trace, topology.shape, notes);
  }
  if (const ModelJob* model = job.model()) {
    check_plan(model->model, model->plan);
    note_caveats(model->model, model->plan, model->platform, predict_memory(*model, topology.shape),
                 notes);
    const Training training = training_of(*model, model->plan, topology.shape);
    return lower(training, ModelWork(training), Stages(model->model, model->plan));
  }
  const auto& [workload, options] = std::get<TextJob>(job.form);
  return lower_text_job(workload, topology.shape, options, notes);
}

}  // namespace astra
