#include <fmt/core.h>

#include <cstdint>
#include <ostream>
#include <utility>

#include "astra/cli/commands.h"
#include "astra/cli/network_options.h"
#include "astra/cli/output_folder.h"
#include "astra/measured/runs/measurement_file.h"
#include "astra/tools/analyze/reports.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

constexpr std::string_view kAnalyzeUsage =
    R"(Gives the times and bandwidths in a real cluster's logs, and with -n holds them against the
simulation of that cluster.

Usage: simai analyze LOG... [-n TOPOLOGY] [options]

A LOG is nccl-tests or rccl-tests output, an AICB log, msprof's communication.json, or a folder of
those. It writes analysis.json, analysis.html and CSV files.
)";

LogOptions read_options(const Arguments& arguments) {
  LogOptions options{.tests = {.ranks = arguments.integer("ranks", 1, kMostGpus)},
                     .ep = arguments.integer("ep", 1, kMostGpus)};
  if (const auto name = arguments.text("collective")) {
    options.tests.collective = collective_named(*name);
  }
  return options;
}

OptionGroup comparison_options() {
  OptionGroup group = network_options();
  group.title = "Comparison";
  group.options.push_back(
      {"threshold", "F",
       "flag what runs at under this share of the simulated speed (default: 0.7)"});
  group.options.push_back(
      {"slack", "TIME", "and also loses more than this on a call (default: 100us)"});
  return group;
}

/// With no logs yet.
LogAnalysis read_comparison(const Arguments& arguments, Console& console) {
  if (!arguments.has("topology")) {
    for (const Option& option : comparison_options().options) {
      const std::string name(option.long_name());
      if (!arguments.has(name)) continue;
      throw InputError(fmt::format("--{} needs a cluster to simulate; give -n FILE", name));
    }
    return {};
  }
  LogAnalysis analysis{.cluster = read_cluster(arguments, console.notes()),
                       .settings = read_settings(arguments, {}, console)};
  Tolerance& tolerance = analysis.tolerance;
  tolerance.least_share = arguments.number("threshold", 0, 1).value_or(tolerance.least_share);
  if (const auto slack = arguments.text("slack")) tolerance.slack = parse_time(*slack, "--slack");
  return analysis;
}

void do_analyze(const Arguments& arguments, Console& console) {
  if (arguments.operands().empty()) {
    throw InputError(fmt::format("no log is given; {}", kKnownLogs));
  }
  const OutputFolder folder(arguments);
  folder.check_writable();
  Notes& notes = console.notes();
  const LogOptions options = read_options(arguments);
  LogAnalysis analysis = read_comparison(arguments, console);
  const auto read = [&](const std::string& path) {
    analysis.logs.push_back(analysed(read_log(LineStream(path), options, notes)));
  };
  for_each_file(arguments.operands(), read, notes);
  if (analysis.cluster) hold_against_cluster(analysis, notes);

  const std::string json = logs_json(analysis, notes);
  std::vector<OutputFile> files{{"analysis.json", json},
                                {"analysis.html", logs_page(analysis, notes)}};
  for (auto& [name, text] : logs_csv(analysis)) files.push_back({name, std::move(text)});
  const std::string written = folder.write(files);
  console.flush_warnings();
  console.out() << (arguments.has("json") ? json : logs_table(analysis, notes) + written);
}

}  // namespace

Command analyze_command() {
  const OptionGroup logs{
      "Where a log does not say",
      {{"collective", "NAME", "of nccl-tests output"},
       {"ranks", "N", "of nccl-tests output, or of the groups in one device's msprof file"},
       {"ep", "N", "the size of an AICB log's expert group"}}};
  return {
      kAnalyzeUsage, {logs, comparison_options(), OutputFolder::options()}, do_analyze, SIZE_MAX};
}

}  // namespace astra
