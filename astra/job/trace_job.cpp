#include "astra/job/trace_job.h"

#include <fmt/core.h>

#include "workload/trace/chakra/lowering.h"

namespace astra {
int job_size(const TraceJob& job, std::optional<int> otherwise, Notes& notes) {
  const chakra::Trace& trace = *job.trace;
  if (const int ranks = static_cast<int>(trace.ranks.size()); ranks > 1) {
    if (job.gpus.value_or(ranks) != ranks) {
      notes.warn(fmt::format("the trace has {} ranks, so -g {} is ignored", ranks, *job.gpus));
    }
    return ranks;
  }
  for (const std::optional<int>& count : {job.gpus, trace.gpus, otherwise}) {
    if (count) return *count;
  }
  throw InputError({trace.ranks[0].file}, "one rank's trace gives no GPU count; pass -g");
}

Program lower_trace_job(const TraceJob& job, const ClusterShape& cluster, Notes& notes) {
  const chakra::Trace& trace = *job.trace;
  const int gpus = job_size(job, cluster.gpus, notes);
  if (gpus > cluster.gpus) {
    throw InputError(
        {trace.name},
        fmt::format("the job needs {} GPUs, and the topology has {}; use a larger "
                    "topology{}",
                    gpus, cluster.gpus, trace.ranks.size() > 1 ? "" : ", or lower -g"));
  }
  if (trace.ranks.size() == 1 && gpus > 1) {
    notes.assume(fmt::format("rank {}'s trace runs on each of {} GPUs; -g sets how many",
                             trace.ranks[0].rank, gpus));
  }
  if (job.compute_scale == 1) return chakra::lower(trace, gpus, cluster, notes);
  return chakra::lower(chakra::scaled(trace, job.compute_scale), gpus, cluster, notes);
}

}  // namespace astra
