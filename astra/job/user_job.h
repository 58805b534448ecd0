#pragma once

#include <optional>
#include <string>
#include <variant>

#include "astra/job/model_job.h"
#include "astra/job/text_job.h"
#include "astra/job/trace_job.h"
#include "network/topology/topology.h"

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

/// What the job's ranks do, without running it. Throws an InputError for a formula.
Program program_of(const UserJob& job, const Topology& topology, Notes& notes);

}  // namespace astra
