#include "network/topology/rates.h"

#include <memory>
#include <utility>

namespace astra {

void double_rate(Topology& topology, Medium medium) {
  const bool nvlink = medium == Medium::kNvlink;
  const auto twice = [](Rate& rate) { rate += rate; };
  twice(nvlink ? topology.shape.nvlink : topology.shape.nic);
  if (topology.clos) {
    twice(nvlink ? topology.clos->servers.nvlink.rate : topology.clos->servers.nic.rate);
    if (!nvlink) twice(topology.clos->uplink_rate);
    return;
  }
  Graph graph = *topology.given_graph;
  for (Link& link : graph.links) {
    if (graph.is_nvlink(link) == nvlink) twice(link.wire.rate);
  }
  topology.given_graph = std::make_shared<const Graph>(std::move(graph));
}

}  // namespace astra
