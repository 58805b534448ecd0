#include "astra/cli/network_options.h"

#include <fmt/core.h>

#include "astra/measured/channels/channel_map.h"
#include "astra/presets/presets.h"
#include "astra/report/sections/network_log.h"
#include "network/formats/formats.h"
#include "network/packet/congestion/congestion_control.h"
#include "system/input/quantity.h"

namespace astra {

OptionGroup network_options() {
  return {
      "Network",
      {kTopologyOption,
       {"backend", "NAME", "analytical, flow (the default), packet or ns3"},
       {"routing", "NAME", "ecmp, spray or adaptive, in place of the topology's"},
       {"seed", "N", "of hashes and random draws (default: 0)"},
       {"profile", "NAME", "the library's latency and efficiency: nccl, ideal or a file"},
       {"transport", "NAME",
        "unless InfiniBand or RoCE: efa, efa-v1, slingshot, tcpx, tcpxo or a file"},
       {"algorithm", "LIST",
        "force these where they apply: ring, tree, nvls, nvls-tree, collnet, halving-doubling; "
        "and for all-to-all, pxn or direct"},
       {"protocol", "NAME", "force ll, ll128 or simple"},
       {"rings", "LOG", "an NCCL or RCCL log, whose rings replace ours in groups of their size"},
       {"exact", "", "take no shortcut"},
       {"threads,t", "N", "for the packet backend; the result is the same with any number"}}};
}

OptionGroup packet_options() {
  return {"Packet level",
          {{"config,c", "FILE", "SimAI.conf; the backend then defaults to packet"},
           {"cc", "NAME", "congestion control: dcqcn, hpcc, timely, dctcp or none"},
           {"series", "TIME",
            "write ports.csv: each port's rate, queue, pauses and marks at this interval"},
           {"fct", "", "write flows.csv: each flow's completion time and slowdown"},
           {"ns3", "LIST", "ns-3 attribute defaults, as NAME=VALUE,NAME=VALUE"}}};
}

OptionGroup unrecorded_packet_options() { return without(packet_options(), {"series", "fct"}); }

OptionGroup simulation_options(std::string_view threads_help) {
  OptionGroup group = network_options();
  for (Option& option : group.options) {
    if (option.long_name() == "threads") option.help = threads_help;
  }
  const std::vector<Option> packets = unrecorded_packet_options().options;
  group.options.insert(group.options.end(), packets.begin(), packets.end());
  return group;
}

std::optional<std::uint64_t> read_seed(const Arguments& arguments) {
  const auto seed = arguments.text("seed");
  if (!seed) return std::nullopt;
  return static_cast<std::uint64_t>(parse_integer(*seed, 0, std::int64_t{1} << 53, "--seed"));
}

std::optional<int> read_threads(const Arguments& arguments) {
  return arguments.integer("threads", 1, 1 << 16);
}

std::vector<OutputFile> recorded_files(const NetworkLog& log, const Recording& recording) {
  std::vector<OutputFile> files;
  if (recording.flows) files.push_back({"flows.csv", flows_csv(log.flows)});
  if (recording.series_interval) files.push_back({"ports.csv", ports_csv(log)});
  return files;
}

Settings read_settings(const Arguments& arguments, Settings defaults, Console& console) {
  Settings settings = std::move(defaults);
  if (arguments.has("config")) settings.backend = "packet";
  settings.backend = backend_named(arguments.text("backend").value_or(settings.backend));
  settings.profile = arguments.text("profile").value_or(settings.profile);
  if (const auto list = arguments.text("algorithm")) {
    for (const std::string_view name : split_fields(*list, SIZE_MAX)) {
      settings.forced_algorithms.push_back(choose(kAlgorithms, name, "algorithm"));
    }
  }
  if (const auto name = arguments.text("protocol")) {
    settings.forced_protocol = choose(kProtocols, *name, "protocol");
  }
  if (const auto log = arguments.text("rings")) {
    settings.forced_rings = read_ring_orders(*log, console.notes());
  }
  settings.seed = read_seed(arguments).value_or(settings.seed);
  for (const auto& [option, backend] :
       {std::pair{"cc", "packet"}, {"series", "packet"}, {"fct", "packet"}, {"ns3", "ns3"}}) {
    if (!arguments.has(option) || settings.backend == backend) continue;
    throw InputError(
        fmt::format("--{} needs --backend {}; add that, or leave it out", option, backend));
  }
  settings.recording.flows = arguments.has("fct");
  if (const auto interval = arguments.text("series")) {
    settings.recording.series_interval = parse_time(*interval, "--series");
    if (settings.recording.series_interval < nanoseconds(100)) {
      throw InputError(
          "--series is below 100ns, less than a packet takes; give an interval such as 10us");
    }
  }
  settings.threads = read_threads(arguments).value_or(1);
  settings.exact = arguments.has("exact");
  settings.progress = [&console](double share) { console.progress(share); };
  return settings;
}

void apply_overrides(const Arguments& arguments, Topology& topology, Notes& notes) {
  if (const auto path = arguments.text("config"))
    apply_simai_conf(read_text_file(*path), topology, notes);
  if (const auto name = arguments.text("routing")) {
    topology.transport.routing = choose(kRoutings, *name, "routing");
  }
  if (const auto name = arguments.text("transport")) {
    topology.gpu.transport = *name;
    notes.assume(fmt::format("the NICs run the transport {}", in_quotes(*name)));
  }
  if (const auto name = arguments.text("cc")) {
    CongestionSettings& control = topology.roce.congestion;
    control.name =
        name_of(kCongestionControls, choose(kCongestionControls, *name, "congestion control"));
  }
  const std::string attributes = arguments.text("ns3").value_or("");
  for (const std::string_view setting : split_fields(attributes, SIZE_MAX)) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string_view::npos) {
      throw InputError(fmt::format("--ns3 has {}; write NAME=VALUE", in_quotes(setting)));
    }
    topology.roce.ns3_attributes[std::string(setting.substr(0, equals))] =
        setting.substr(equals + 1);
  }
}

void require_room(const Topology& topology, int gpus) {
  if (gpus <= topology.shape.gpus) return;
  throw InputError(
      fmt::format("the job needs {} GPUs, and the topology has {}; use a larger one, or lower -g",
                  gpus, topology.shape.gpus));
}

Topology read_cluster(const Arguments& arguments, Notes& notes) {
  Topology topology = load_topology(arguments.required("topology", "-n FILE"), notes);
  apply_overrides(arguments, topology, notes);
  return topology;
}

}  // namespace astra
