#include "astra/report/sections/description.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "astra/job/trace_job.h"
#include "astra/report/sections/fabric.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/run/reports/training.h"
#include "network/faults/faults.h"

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

Description disturbance_description(const Settings& settings) {
  constexpr std::size_t kMostNamed = 8;
  Description lines;
  if (!settings.placement.is_default()) {
    lines.push_back({"Placed", placement_line(settings.placement)});
  }
  if (!settings.faults) return lines;
  std::vector<std::string> faults = fault_lines(*settings.faults);
  if (faults.size() > kMostNamed) {
    faults[kMostNamed - 1] = fmt::format("and {} more", faults.size() - kMostNamed + 1);
    faults.resize(kMostNamed);
  }
  lines.push_back({"Faults", faults.empty() ? "none" : fmt::to_string(fmt::join(faults, "; "))});
  return lines;
}

Description cluster_description(const Topology& topology, const Settings& settings) {
  Description lines{
      {"Cluster", cluster_line(topology)},
      {"Network", fmt::format("{} backend, {} profile, {}", settings.backend, settings.profile,
                              transport_line(topology, settings.backend))}};
  std::ranges::move(disturbance_description(settings), std::back_inserter(lines));
  return lines;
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

void add_disturbances_json(nlohmann::ordered_json& object, const Settings& settings) {
  if (!settings.placement.is_default()) object["placement"] = placement_line(settings.placement);
  if (settings.faults) object["faults"] = fault_lines(*settings.faults);
}

std::string description_lines(const Description& description, int name_width) {
  std::string text;
  for (const auto& [name, line] : description) {
    text += fmt::format("{:<{}}{}\n", name, name_width, terminal_text(line));
  }
  return text;
}

std::string assumption_lines(const Notes& notes) {
  return notes.assumptions().empty() ? "" : '\n' + note_lines(notes);
}

}  // namespace astra
