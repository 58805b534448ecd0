#include "astra/run/goodput/plan_outlooks.h"

namespace astra {

PlanOutlooks::PlanOutlooks(GoodputOptions request) : request_(std::move(request)) {
  request_.sampling.progress = nullptr;
}

std::optional<Outlook> PlanOutlooks::simulate(const TimedJob& job) const {
  Notes notes;
  const auto goodput = goodput_or_warning(job, request_, "", notes);
  return goodput ? std::optional(goodput->outlook()) : std::nullopt;
}

std::optional<Outlook> PlanOutlooks::estimate(const TimedJob& job) {
  const auto [entry, is_new] =
      simulated_.try_emplace({job.topology, write_time(job, request_.reliability).count()});
  Simulated& first = entry->second;
  if (is_new) first = {job.iteration, simulate(job)};
  std::optional<Outlook> outlook = first.outlook;
  if (!outlook) return outlook;
  for (Seconds* span : {&outlook->mean, &outlook->median, &outlook->p95}) {
    *span = *span * (job.iteration / first.iteration);
  }
  return outlook;
}

}  // namespace astra
