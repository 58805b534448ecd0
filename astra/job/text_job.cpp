#include "astra/job/text_job.h"

#include <fmt/core.h>

#include "astra/job/text_lowering.h"

namespace astra {
namespace {

std::optional<Schedule> schedule_named(const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (const auto schedule = find_named(kSchedules, name)) return schedule;
  std::vector<std::string_view> known = names_in(kSchedules);
  known.push_back(kFormula);
  unknown_name("schedule", name, known, {});
}

}  // namespace

LoweringOptions lowering_options(const TextJobOptions& options) {
  return {schedule_named(options.schedule), options.chunks, options.overlap};
}

int job_size(const TextWorkload& workload, std::optional<int> given, std::optional<int> otherwise,
             Notes& notes) {
  if (workload.gpus && given && given != workload.gpus) {
    notes.warn(workload.header,
               fmt::format("all_gpus is {}, so -g {} is ignored", *workload.gpus, *given));
  }
  for (const std::optional<int>& count : {workload.gpus, given, otherwise}) {
    if (count) return *count;
  }
  throw InputError(workload.header, "the workload gives no GPU count; add all_gpus, or pass -g");
}

Program lower_text_job(TextWorkload workload, const ClusterShape& cluster,
                       const TextJobOptions& options, Notes& notes) {
  if (same_name(options.schedule, kFormula)) {
    throw InputError("--schedule formula puts no operations in order; choose another schedule");
  }
  workload.scale_compute(options.compute_scale);
  const Grouping grouping(workload, job_size(workload, options.gpus, cluster.gpus, notes),
                          cluster.gpus_per_node, notes);
  return lower(workload, grouping, lowering_options(options), notes).program;
}

}  // namespace astra
