#pragma once

#include <optional>
#include <string>
#include <variant>

#include "astra/job/model_job.h"
#include "astra/job/text_job.h"
#include "astra/job/trace_job.h"

namespace astra {

struct TextJob {
  TextWorkload workload;
  TextJobOptions options;
};

/// A job as a user gives it, in any of the forms.
struct UserJob {
  std::string name;  ///< Of its file or its model.
  std::variant<TextJob, ModelJob, TraceJob> form;

  const ModelJob* model() const { return std::get_if<ModelJob>(&form); }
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

/// What the job's ranks do, without running it. Throws an InputError for a formula.
Program program_of(const UserJob& job, const Topology& topology, Notes& notes);

}  // namespace astra
