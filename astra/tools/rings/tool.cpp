#include "astra/tools/rings/tool.h"

#include <fmt/core.h>

#include <algorithm>

namespace astra {
namespace {

constexpr int kMostPlannedGpus = 1 << 14;

ChannelMap planned_map(const RingsRequest& request, Context& context) {
  const Topology topology = read_cluster(request.network, context.notes);
  const int gpus = request.gpus.get().value_or(topology.shape.gpus);
  const int most = std::min(topology.shape.gpus, kMostPlannedGpus);
  if (most < 2) throw InputError("one GPU has no ring; use a larger topology");
  if (gpus > most) {
    throw InputError(
        fmt::format("cannot draw {} GPUs of this topology; give -g {} or less", gpus, most));
  }
  return plan_channel_map(topology, library_of(topology, read_settings(request.network, context)),
                          gpus);
}

ChannelMap whole_map(const RingsRequest& request, Context& context) {
  const bool is_planned = request.network.topology.given();
  if (request.log.words.empty() != is_planned) throw InputError("give either a log or -n TOPOLOGY");
  if (is_planned) return planned_map(request, context);
  if (request.gpus.given() || request.network.profile.given()) {
    throw InputError("-g and --profile go with -n; a log has its own ranks and channels");
  }
  return read_channel_map(request.log.words[0], context.notes);
}

void keep_channel(int channel, ChannelMap& map) {
  std::size_t kept = 0;
  for (CommunicatorMap& communicator : map.communicators) {
    std::erase_if(communicator.graphs,
                  [&](const ChannelGraph& graph) { return graph.channel != channel; });
    kept += communicator.graphs.size();
  }
  if (kept == 0) throw InputError(fmt::format("there is no channel {}; try 0", channel));
}

}  // namespace

Form RingsRequest::form() {
  network.profile.reworded("nccl, ideal or a file; it sets the channels a NIC");
  return {{{"Drawing", FieldList(*this).without(gpus)},
           {"Our own plan", {network.topology, gpus, network.profile}},
           {"Output", output}},
          &log};
}

ChannelMap run_tool(const RingsRequest& request, Context& context) {
  request.draw.check();
  ChannelMap map = whole_map(request, context);
  const int last = static_cast<int>(map.communicators.size()) - 1;
  if (const auto index = request.communicator.get(whole(0, last))) {
    map.communicators = {map.communicators[*index]};
  }
  if (const auto channel = request.channel.get()) keep_channel(*channel, map);
  warn_of_slow_edges(map, context.notes);
  return map;
}

}  // namespace astra
