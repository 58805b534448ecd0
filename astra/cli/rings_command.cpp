#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <ostream>

#include "astra/cli/commands.h"
#include "astra/cli/network_options.h"
#include "astra/cli/output_folder.h"
#include "astra/tools/rings/graphviz.h"
#include "astra/tools/rings/reports.h"

namespace astra {
namespace {

constexpr std::string_view kRingsUsage =
    R"(Prints every channel's ring, tree and CollNet layout as Graphviz: those in an NCCL or RCCL log
written with NCCL_DEBUG=INFO, or those that we plan for a topology.

Usage: simai rings LOG [--draw svg]
       simai rings -n TOPOLOGY [-g N] [--draw svg]
)";

constexpr int kMostPlannedGpus = 1 << 14;
/// Beyond this, dot takes minutes and nobody can read the picture.
constexpr std::ptrdiff_t kMostDrawnLines = 20'000;
constexpr auto kPictureFormats =
    std::to_array<Named<const char*>>({{"svg", "svg"}, {"png", "png"}});

ChannelMap planned(const Arguments& arguments, Console& console) {
  const Topology topology = read_cluster(arguments, console.notes());
  const int gpus = arguments.integer("gpus", 2, kMostGpus).value_or(topology.shape.gpus);
  const int most = std::min(topology.shape.gpus, kMostPlannedGpus);
  if (most < 2) throw InputError("one GPU has no ring; use a larger topology");
  if (gpus > most) {
    throw InputError(
        fmt::format("cannot draw {} GPUs of this topology; give -g {} or less", gpus, most));
  }
  return plan_channel_map(topology, library_of(topology, read_settings(arguments, {}, console)),
                          gpus);
}

ChannelMap read_map(const Arguments& arguments, Console& console) {
  if (arguments.operands().empty() != arguments.has("topology")) {
    throw InputError("give either a log or -n TOPOLOGY");
  }
  if (arguments.has("topology")) return planned(arguments, console);
  if (arguments.has("gpus") || arguments.has("profile")) {
    throw InputError("-g and --profile go with -n; a log has its own ranks and channels");
  }
  return read_channel_map(arguments.operands()[0], console.notes());
}

void keep_chosen(const Arguments& arguments, ChannelMap& map) {
  const int last = static_cast<int>(map.communicators.size()) - 1;
  if (const auto number = arguments.integer("communicator", 0, last)) {
    map.communicators = {map.communicators[*number]};
  }
  const auto channel = arguments.integer("channel", 0, INT_MAX);
  if (!channel) return;
  std::size_t kept = 0;
  for (CommunicatorMap& communicator : map.communicators) {
    std::erase_if(communicator.graphs,
                  [&](const ChannelGraph& graph) { return graph.channel != *channel; });
    kept += communicator.graphs.size();
  }
  if (kept == 0) throw InputError(fmt::format("there is no channel {}; try 0", *channel));
}

OutputFile picture(const std::string& dot, const std::string& format) {
  if (std::ranges::count(dot, '\n') > kMostDrawnLines) {
    throw InputError("this is too much for one picture; choose a --channel or a --communicator");
  }
  return {"rings." + format, render_with_dot(dot, format)};
}

void do_rings(const Arguments& arguments, Console& console) {
  const OutputFolder folder(arguments);
  const auto draw = arguments.text("draw");
  const std::string format = draw ? choose(kPictureFormats, *draw, "picture format") : "";
  ChannelMap map = read_map(arguments, console);
  keep_chosen(arguments, map);
  warn_of_slow_edges(map, console.notes());
  console.flush_warnings();
  const std::string dot = channels_dot(map);
  std::vector<OutputFile> files{{"rings.dot", dot}};
  if (draw) files.push_back(picture(dot, format));
  if (draw || arguments.has("output") || arguments.has("prefix")) {
    console.tell(std::string(trim(folder.write(files), "\n")));
  }
  console.out() << (arguments.has("json") ? channels_json(map, console.notes()) : dot);
}

}  // namespace

Command rings_command() {
  const OptionGroup drawing{
      "Drawing",
      {{"draw", "FORMAT", "write rings.svg or rings.png, with Graphviz's dot"},
       {"channel", "N", "only this channel"},
       {"communicator", "N", "only this one of the log's, from 0"}}};
  const OptionGroup plan{
      "Our own plan",
      {kTopologyOption,
       {"gpus,g", "N", "use the first N GPUs (default: all)"},
       {"profile", "NAME", "nccl, ideal or a file; it sets the channels a NIC"}}};
  return {kRingsUsage, {drawing, plan, OutputFolder::options()}, do_rings, 1};
}

}  // namespace astra
