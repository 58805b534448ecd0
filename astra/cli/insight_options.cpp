#include "astra/cli/insight_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "astra/run/links.h"
#include "astra/tools/run/traces/communication.h"
#include "astra/tools/run/traces/csv_files.h"
#include "astra/tools/run/traces/trace.h"
#include "network/faults/faults.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

/// The options that need every rank followed.
constexpr std::array kFullWatches{"explain", "trace", "tables"};

constexpr std::size_t kMostRanks = 4096;
// Above these, tracing the links would take longer than the run.
constexpr int kMostTracedGpus = 1 << 18;
constexpr int kMostTracedAnalyticalGpus = 1 << 14;

/// From a list such as "0,8,16-23", in its order and without repeats.
std::vector<int> read_ranks(std::string_view list) {
  std::vector<int> ranks;
  for (const int rank : parse_ranges(list, kMostGpus, "--ranks")) {
    if (std::ranges::count(ranks, rank) == 0) ranks.push_back(rank);
    if (ranks.size() > kMostRanks) {
      throw InputError(fmt::format("--ranks takes at most {} ranks; choose fewer", kMostRanks));
    }
  }
  return ranks;
}

}  // namespace

OptionGroup insight_options() {
  return {
      "Looking into the run",
      {{"explain", "", "sum the critical path, and simulate the changes that might help"},
       {"trace", "", "write trace.json, a timeline that Perfetto opens"},
       {"tables", "", "write tables of the links, the traffic and each collective"},
       {"ranks", "LIST", "whose work those two show, as 0,8,16-23 (default: each stage's first)"},
       {"export-chakra", "", "write the job as Chakra traces, one file a rank"}}};
}

void refuse_insight_with_formula(const Arguments& arguments) {
  const bool closed_form = arguments.has("busbw");
  if (!closed_form && !same_name(arguments.text("schedule").value_or(""), kFormula)) return;
  for (const Option& option : insight_options().options) {
    if (!arguments.has(std::string(option.name))) continue;
    throw InputError(
        fmt::format("--{} needs a simulated timeline, and {} is a formula that has none; {}",
                    option.name, closed_form ? "-busbw" : "--schedule formula",
                    closed_form ? "give a topology with -n instead" : "choose another schedule"));
  }
}

Watch read_watch(const Arguments& arguments) {
  Watch watch{.everything = std::ranges::any_of(
                  kFullWatches, [&](const char* name) { return arguments.has(name); })};
  if (const auto list = arguments.text("ranks")) {
    if (!arguments.has("trace") && !arguments.has("tables")) {
      throw InputError("--ranks chooses what --trace and --tables show; add one of them");
    }
    watch.ranks = read_ranks(*list);
  }
  return watch;
}

std::optional<LinkUsage> links_if_cheap(const Result& result, const Topology& topology,
                                        const Settings& settings, Notes& notes) {
  if (result.record == nullptr) return std::nullopt;
  const int most =
      same_name(settings.backend, "analytical") ? kMostTracedAnalyticalGpus : kMostTracedGpus;
  const bool asked_for = settings.watch && settings.watch->everything;
  if (result.ranks > most && !asked_for) {
    notes.assume(fmt::format(
        "above {} GPUs this backend leaves the links' loads out; --tables works them out", most));
    return std::nullopt;
  }
  const auto is_passing = [](const FabricFault& fault) { return !fault.impairment.lasts(); };
  if (settings.faults && std::ranges::any_of(settings.faults->fabric, is_passing)) {
    notes.assume("the links' loads leave out the faults that begin or end during the run");
  }
  return link_usage_of(result, topology, settings);
}

std::vector<OutputFile> insight_files(const Arguments& arguments, const Report& report,
                                      Notes& notes) {
  const Result& result = report.outcome.result;
  std::vector<OutputFile> files;
  if (arguments.has("trace"))
    files.push_back(
        {"trace.json", trace_json(result, traced_timelines(result, notes), *report.links)});
  if (!arguments.has("tables")) return files;

  const auto [operations, calls] =
      communication_of(*result.record, *report.topology, report.settings, notes);
  files.push_back({"links.csv", links_csv(*report.links)});
  files.push_back({"traffic_matrix.csv", traffic_matrix_csv(*report.links)});
  files.push_back({"collectives.csv", collectives_csv(*result.record, calls)});
  files.push_back({"communication.json", communication_json(operations)});
  files.push_back({"communication.db", communication_db(operations)});
  return files;
}

}  // namespace astra
