#include "astra/tools/diagnose/tool.h"

#include <fmt/core.h>

#include <algorithm>

namespace astra {
namespace {

/// The median simulated node's figures, and the fleet's median for what cannot be simulated.
Baseline simulated_baseline(const DiagnoseRequest& request, const Fleet& fleet,
                            const std::vector<std::string>& metrics, Context& context) {
  const FleetScope scope = request.scope.value();
  const Topology topology = read_cluster(request.network, context.notes);
  Baseline baseline = median_baseline(simulate_metrics(
      metrics, scope, topology, read_settings(request.network, context), context.notes));
  const auto unknown = std::ranges::find_if(
      metrics, [&](const std::string& metric) { return !baseline.values.contains(metric); });
  if (unknown != metrics.end()) {
    context.notes.warn(
        fmt::format("{} of {} metrics, such as {}, cannot be simulated; their baseline is "
                    "the fleet's median",
                    metrics.size() - baseline.values.size(), metrics.size(), in_quotes(*unknown)));
    baseline.values.merge(median_baseline(fleet).values);
  }
  return baseline;
}

Baseline baseline_of(const DiagnoseRequest& request, const Fleet& fleet,
                     const std::vector<DiagnosisRule>& rules, Context& context) {
  if (request.network.topology.given()) {
    if (request.baseline.given()) throw InputError("-b and -n each give a baseline; keep one");
    return simulated_baseline(request, fleet, variance_metrics(fleet, rules, context.notes),
                              context);
  }
  if (request.scope.given()) throw InputError("--fleet says how to simulate -n; add -n FILE");
  if (const std::string source = request.baseline.value(); source != "median")
    return read_baseline(read_text_file(source));
  if (std::ranges::count(rules, DiagnosisRule::Function::kVariance, &DiagnosisRule::function) == 0)
    return {};
  if (fleet.nodes.size() < 3) {
    context.notes.warn("the median of fewer than three nodes shows no fault; give -b or -n");
  }
  if (!request.baseline.given()) context.tell("The baseline is the fleet's median.");
  return median_baseline(fleet);
}

}  // namespace

DiagnoseResult run_tool(const DiagnoseRequest& request, Context& context) {
  DiagnoseResult result{chosen_format(request.format, request.output)};
  const std::string path = request.input.results.required("-d FILE");
  const auto rules = read_diagnosis_rules(read_text_file(request.input.rules.required("-r FILE")));
  result.fleet = read_fleet(path, context.notes);
  result.diagnosis = diagnose(result.fleet, rules,
                              baseline_of(request, result.fleet, rules, context), context.notes);
  if (result.diagnosis.columns.empty() && result.diagnosis.defective.empty()) {
    throw InputError(rules[0].where, fmt::format("no rule matches a metric of {}, so nothing is "
                                                 "checked; compare the names in the two files",
                                                 path));
  }
  return result;
}

}  // namespace astra
