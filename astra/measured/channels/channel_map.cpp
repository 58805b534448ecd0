#include "astra/measured/channels/channel_map.h"

#include <fmt/core.h>

#include <set>

#include "system/collective/planner.h"

namespace astra {
namespace {

/// A plan gives data both ways along a tree; this is the way down.
bool runs_down(Algorithm algorithm, const Channel& channel, std::size_t index) {
  return algorithm == Algorithm::kRing || index >= channel.edges.size() / 2;
}

ChannelEdge planned_edge(const Edge& edge, const ClusterShape& cluster) {
  const auto by_nic = [&](std::string_view network, GpuId gpu) {
    return fmt::format("{}/{}/GDRDMA", network, cluster.rail_of(gpu));
  };
  if (edge.from == kFabricSwitch) return {edge.from, edge.to, by_nic("COLLNET", edge.to)};
  if (cluster.domain_of(edge.from) == cluster.domain_of(edge.to)) {
    return {edge.from, edge.to, "P2P"};
  }
  const bool same_rail = cluster.rail_of(edge.from) == cluster.rail_of(edge.to);
  return {edge.from, edge.to, by_nic("NET", edge.from), same_rail ? "" : by_nic("NET", edge.to)};
}

}  // namespace

RingOrder ChannelGraph::order() const {
  RingOrder ranks;
  for (const ChannelEdge& edge : edges) ranks.push_back(edge.from);
  return ranks;
}

ChannelMap plan_channel_map(const Topology& topology, Library library, int gpus) {
  const ClusterShape& cluster = topology.shape;
  CommunicatorMap communicator{.ranks = gpus};
  for (GpuId gpu = 0; gpu < gpus; ++gpu) {
    communicator.hosts[gpu] = fmt::format("node{}", cluster.node_of(gpu));
  }
  for (const Algorithm algorithm : {Algorithm::kRing, Algorithm::kTree, Algorithm::kCollNet}) {
    if (algorithm == Algorithm::kCollNet && !cluster.in_network_reduction) continue;
    library.forced_algorithms = {algorithm};
    Notes cannot_run;
    Planner planner(cluster, library, cannot_run);
    const Plan& plan = planner.plan(Collective::kAllReduce, mebibytes(1024), {.size = gpus});
    if (plan.algorithm != algorithm) continue;
    int number = 0;
    for (const Channel& channel : plan.pattern->phases[0]) {
      ChannelGraph& graph = communicator.graphs.emplace_back(ChannelGraph{algorithm, number++});
      for (std::size_t i = 0; i < channel.edges.size(); ++i) {
        if (!runs_down(algorithm, channel, i)) continue;
        graph.edges.push_back(planned_edge(channel.edges[i], cluster));
      }
    }
  }
  return {"simai", {std::move(communicator)}};
}

void warn_of_slow_edges(const ChannelMap& map, Notes& notes) {
  for (const CommunicatorMap& communicator : map.communicators) {
    // By the transport's first two parts, which leave out the NIC's number.
    std::map<std::string, std::vector<const ChannelEdge*>> slow;
    for (const ChannelGraph& graph : communicator.graphs) {
      for (const ChannelEdge& edge : graph.edges) {
        if (!edge.slow()) continue;
        const std::string& name =
            is_slow(edge.transport) ? edge.transport : edge.receiver_transport;
        slow[name.substr(0, name.find('/', name.find('/') + 1))].push_back(&edge);
      }
    }
    for (const auto& [transport, edges] : slow) {
      const ChannelEdge& first = *edges[0];
      notes.warn(fmt::format(
          "communicator {}: edges on the slow transport {}, {}: {}, such as {} -> {}",
          communicator.number, in_quotes(transport),
          is_network(transport) ? "without GPUDirect RDMA" : "through the host's memory",
          edges.size(), first.from == kFabricSwitch ? "switch" : std::to_string(first.from),
          first.to));
    }
  }
}

std::vector<RingOrder> read_ring_orders(const std::string& path, Notes& notes) {
  const ChannelMap map = read_channel_map(path, notes);
  std::map<int, std::vector<RingOrder>> by_size;
  for (const CommunicatorMap& communicator : map.communicators) {
    std::vector<RingOrder> rings;
    for (const ChannelGraph& graph : communicator.graphs) {
      if (graph.algorithm == Algorithm::kRing && graph.complete) rings.push_back(graph.order());
    }
    if (rings.empty()) continue;
    const auto [taken, is_first] = by_size.try_emplace(communicator.ranks, rings);
    if (is_first) {
      std::set<std::string> hosts;
      for (const auto& entry : communicator.hosts) hosts.insert(entry.second);
      notes.assume(fmt::format(
          "rings come from the log's communicator {} (ranks: {}, hosts: {}, channels: {})",
          communicator.number, communicator.ranks, hosts.size(), rings.size()));
    } else if (taken->second != rings) {
      notes.warn({path}, fmt::format("its communicators of {} ranks differ in their rings; all "
                                     "groups of that size take those of the first",
                                     communicator.ranks));
    }
  }
  std::vector<RingOrder> orders;
  for (const auto& entry : by_size) {
    orders.insert(orders.end(), entry.second.begin(), entry.second.end());
  }
  if (orders.empty()) {
    throw InputError({path, 1},
                     "no ring in this log is complete; `simai rings` says what is missing");
  }
  return orders;
}

}  // namespace astra
