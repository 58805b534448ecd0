#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "astra/cli/commands.h"
#include "astra/cli/network_options.h"
#include "astra/cli/output_folder.h"
#include "astra/measured/fleet/fleet_bench.h"
#include "astra/tools/diagnose/reports.h"
#include "astra/tools/summarize/reports.h"

namespace astra {
namespace {

constexpr std::string_view kDiagnoseUsage =
    R"(Applies SuperBench's rules to a fleet's results, and prints the defective nodes with reasons.

Usage: simai diagnose -d RESULTS.jsonl -r RULES.yaml [-b BASELINE.json | -n TOPOLOGY] [options]

Variance rules hold each node against the file of -b, or the simulation of -n, or else the fleet's
median. simai bench --fleet writes results to try rules on.
)";

constexpr std::string_view kSummarizeUsage =
    R"(Prints the statistics of a fleet's SuperBench results by rule, its outliers, and how its
metrics correlate.

Usage: simai summarize -d RESULTS.jsonl -r RULES.yaml [options]
)";

constexpr Option kResultsOption{"results,d", "FILE", "JSON Lines, a node a line"};
constexpr Option kRulesOption{"rules,r", "FILE", "SuperBench's rules, in YAML"};
constexpr Option kSaveOption{"output,o", "DIR", "also write what is printed to a file there"};
constexpr Option kJsonOption{"json", "", "the same as --format json"};
constexpr Option kHelpOption{"help,h", "", "print this help"};

FleetFormat format_of(const Arguments& arguments, std::string_view usual) {
  const std::string name =
      arguments.text("format").value_or(arguments.has("json") ? "json" : std::string(usual));
  const FleetFormat format = choose(kFleetFormats, name, "format");
  if (arguments.has("json") && format != FleetFormat::kJson) {
    throw InputError("--json and --format each say what to print; keep one");
  }
  return format;
}

void deliver(const std::string& text, std::string_view stem, FleetFormat format,
             const Arguments& arguments, Console& console) {
  if (arguments.has("output")) {
    OutputFolder(arguments).write(
        {{fmt::format("{}.{}", stem, name_of(kFleetFormats, format)), text}});
  }
  console.flush_warnings();
  console.out() << text;
}

/// The median simulated node's figures, and the fleet's median for what cannot be simulated.
Baseline simulated_baseline(const Arguments& arguments, const Fleet& fleet,
                            const std::vector<std::string>& metrics, Console& console) {
  Notes& notes = console.notes();
  const FleetScope scope =
      choose(kFleetScopes, arguments.text("fleet").value_or("node"), "--fleet");
  const Topology topology = read_cluster(arguments, notes);
  Baseline baseline = median_baseline(
      simulate_metrics(metrics, scope, topology, read_settings(arguments, {}, console), notes));
  const auto unknown = std::ranges::find_if(
      metrics, [&](const std::string& metric) { return !baseline.values.contains(metric); });
  if (unknown != metrics.end()) {
    notes.warn(
        fmt::format("{} of {} metrics, such as {}, cannot be simulated; their baseline is "
                    "the fleet's median",
                    metrics.size() - baseline.values.size(), metrics.size(), in_quotes(*unknown)));
    baseline.values.merge(median_baseline(fleet).values);
  }
  return baseline;
}

Baseline baseline_of(const Arguments& arguments, const Fleet& fleet,
                     const std::vector<DiagnosisRule>& rules, Console& console) {
  if (arguments.has("topology")) {
    if (arguments.has("baseline")) throw InputError("-b and -n each give a baseline; keep one");
    return simulated_baseline(arguments, fleet, variance_metrics(fleet, rules, console.notes()),
                              console);
  }
  if (arguments.has("fleet")) throw InputError("--fleet says how to simulate -n; add -n FILE");
  const std::string source = arguments.text("baseline").value_or("median");
  if (source != "median") return read_baseline(read_text_file(source));
  const bool is_used = std::ranges::any_of(rules, [](const DiagnosisRule& rule) {
    return rule.function == DiagnosisRule::Function::kVariance;
  });
  if (!is_used) return {};
  if (fleet.nodes.size() < 3) {
    console.notes().warn("the median of fewer than three nodes shows no fault; give -b or -n");
  }
  if (!arguments.has("baseline")) console.tell("The baseline is the fleet's median.");
  return median_baseline(fleet);
}

void run_diagnose(const Arguments& arguments, Console& console) {
  const FleetFormat format = format_of(arguments, "jsonl");
  const std::string results = arguments.required("results", "-d FILE");
  const auto rules = read_diagnosis_rules(read_text_file(arguments.required("rules", "-r FILE")));
  const Fleet fleet = read_fleet(results, console.notes());
  const Diagnosis diagnosis =
      diagnose(fleet, rules, baseline_of(arguments, fleet, rules, console), console.notes());
  if (diagnosis.columns.empty() && diagnosis.defective.empty()) {
    throw InputError(rules[0].where, fmt::format("no rule matches a metric of {}, so nothing is "
                                                 "checked; compare the names in the two files",
                                                 results));
  }
  const auto text = arguments.has("all") ? all_nodes_text : defective_nodes_text;
  deliver(text(fleet, diagnosis, format), "diagnosis_summary", format, arguments, console);
  console.tell(
      fmt::format("Defective nodes: {} of {}.", diagnosis.defective.size(), fleet.nodes.size()));
}

void run_summarize(const Arguments& arguments, Console& console) {
  const FleetFormat format = format_of(arguments, "md");
  std::optional<SummaryTable> only;
  if (const auto name = arguments.text("table")) only = choose(kSummaryTables, *name, "table");
  const std::string results = arguments.required("results", "-d FILE");
  const auto rules = read_summary_rules(read_text_file(arguments.required("rules", "-r FILE")));
  const Fleet fleet = read_fleet(results, console.notes());
  const FleetSummary summary = summarize_fleet(fleet, rules, console.notes());
  deliver(fleet_summary_text(fleet, summary, format, only), "results_summary", format, arguments,
          console);
}

}  // namespace

Command diagnose_command() {
  const OptionGroup input{
      "Input",
      {kResultsOption,
       kRulesOption,
       {"baseline,b", "FILE", "each metric's right value, in JSON; or the word median"},
       {"fleet", "SCOPE", "for -n: the collectives ran on each node (the default), pair or rail"}}};
  const OptionGroup output{"Output",
                           {{"format", "NAME", "jsonl (the default), json, csv or md"},
                            {"all", "", "every node, with its verdict and all its values"},
                            kSaveOption,
                            kJsonOption,
                            kHelpOption}};
  return {kDiagnoseUsage, {input, network_options(), output}, run_diagnose};
}

Command summarize_command() {
  const OptionGroup output{
      "Output",
      {{"format", "NAME", "md (the default), json, jsonl or csv"},
       {"table", "NAME", "only statistics (the default for csv), outliers or correlation"},
       kSaveOption,
       kJsonOption,
       kHelpOption}};
  return {kSummarizeUsage, {{"Input", {kResultsOption, kRulesOption}}, output}, run_summarize};
}

}  // namespace astra
