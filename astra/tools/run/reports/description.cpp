#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "astra/job/trace_job.h"
#include "astra/report/sections/fabric.h"
#include "astra/tools/run/reports/sections.h"

namespace astra {
namespace {

std::string compute_line(const Report& report) {
  const std::string scaled =
      report.compute_scale == 1 ? "" : fmt::format(", times {}", report.compute_scale);
  if (report.model == nullptr) {
    return "the file's own times, whatever the GPU" +
           (scaled.empty() ? " (--compute-scale scales them)" : scaled);
  }
  const Platform& platform = report.model->platform;
  return fmt::format("modelled for the {} under {}{}", platform.accelerator.name,
                     platform.stack.name, scaled);
}

}  // namespace

std::string plan_line(const Report& report) {
  const Outcome& outcome = report.outcome;
  const Degrees& degrees = outcome.degrees;
  if (outcome.schedule == kTraced) {
    const auto stages = std::ssize(outcome.result.stages);
    if (stages == 1) return "a Chakra trace, alike on all ranks";
    if (stages == degrees.gpus) return "a Chakra trace, with each rank a stage";
    return fmt::format("a Chakra trace, in {} stages of {} like ranks", stages,
                       degrees.gpus / stages);
  }
  const int cp = report.model != nullptr ? report.model->plan.cp : 1;
  std::string text =
      fmt::format("TP {}, {}PP {}, DP {}, EP {}; {} micro-batch{}", degrees.tp,
                  cp > 1 ? fmt::format("CP {}, ", cp) : "", degrees.pp, degrees.dp, degrees.ep,
                  outcome.micro_batches, outcome.micro_batches == 1 ? "" : "es");
  if (degrees.pp > 1 || report.is_formula()) text += ", " + outcome.schedule;
  if (outcome.chunks > 1) text += fmt::format(" with {} chunks", outcome.chunks);
  return text;
}

Description run_description(const Report& report) {
  Description lines;
  lines.push_back({"Job", fmt::format("{} on {} GPUs: {}", report.workload,
                                      report.outcome.degrees.gpus, plan_line(report))});
  if (report.model != nullptr) lines.push_back({"Model", training_line(*report.model)});
  if (report.topology != nullptr) {
    std::ranges::move(cluster_description(*report.topology, report.settings),
                      std::back_inserter(lines));
  }
  lines.push_back({"Compute", compute_line(report)});
  return lines;
}

}  // namespace astra
