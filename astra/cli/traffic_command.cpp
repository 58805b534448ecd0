#include <algorithm>
#include <ostream>

#include "astra/cli/commands.h"
#include "astra/cli/network_options.h"
#include "astra/cli/output_folder.h"
#include "astra/tools/traffic/flow_list.h"
#include "astra/tools/traffic/reports.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

constexpr std::string_view kTrafficUsage =
    R"(Runs raw flows on a fabric, and writes their completion times. --profile defaults to ideal.

Usage: simai traffic -n TOPOLOGY (--flows FILE | --incast N | --permutation) [options]
)";

std::vector<Flow> chosen_flows(const Arguments& arguments, const ClusterShape& cluster,
                               std::uint64_t seed) {
  const std::array given{arguments.has("flows"), arguments.has("incast"),
                         arguments.has("permutation")};
  if (std::ranges::count(given, true) != 1) {
    throw InputError(
        "say which traffic to run with one of --flows FILE, --incast N and --permutation");
  }
  if (const auto path = arguments.text("flows"))
    return read_flows(read_text_file(*path), cluster.gpus);
  const Bytes size = parse_size(arguments.text("size").value_or("16MiB"), "--size");
  if (size.is_zero())
    throw InputError("--size is 0, which moves nothing; give a size such as 16MiB");
  const auto senders = arguments.integer("incast", 1, kMostGpus);
  return senders ? incast(cluster, *senders, size) : permutation(cluster.gpus, size, seed);
}

void do_traffic(const Arguments& arguments, Console& console) {
  const OutputFolder folder(arguments);
  folder.check_writable();
  const Topology topology = read_cluster(arguments, console.notes());
  const Settings settings = read_settings(arguments, {.profile = "ideal"}, console);
  if (settings.backend == "analytical") {
    console.notes().warn(
        "the analytical backend times each flow alone; use flow to see them contend");
  }
  const NetworkLog log = run_flows(chosen_flows(arguments, topology.shape, settings.seed), topology,
                                   settings, console.notes());
  const std::string summary = flows_json(log, topology, settings);
  std::vector<OutputFile> files = recorded_files(log, {true, settings.recording.series_interval});
  files.push_back({"traffic.json", summary});
  const std::string written = folder.write(files);
  console.flush_warnings();
  console.out() << (arguments.has("json") ? summary
                                          : flows_table(log, topology, settings) + written);
}

}  // namespace

Command traffic_command() {
  const OptionGroup traffic{
      "Traffic",
      {{"flows", "FILE", "a flow a line: source GPU, destination GPU, size, start (in us if bare)"},
       {"incast", "N", "N GPUs of other nodes send to GPU 0"},
       {"permutation", "", "every GPU sends to one other, chosen by --seed"},
       {"size", "BYTES", "of each flow in an incast or permutation (default: 16MiB)"}}};
  const OptionGroup network = without(network_options(), {"rings"});
  return {kTrafficUsage, {traffic, network, packet_options(), OutputFolder::options()}, do_traffic};
}

}  // namespace astra
