#include "network/topology/topology.h"

#include <utility>

namespace astra {

Topology Topology::of(std::string fabric, GpuSpec gpu, const Clos& clos) {
  ClusterShape shape = shape_of(clos.servers);
  shape.rails_joined = clos.style.rails_joined || clos.rails() == 1;
  return {.fabric = std::move(fabric), .gpu = std::move(gpu), .shape = shape, .clos = clos};
}

Topology Topology::of(std::string fabric, GpuSpec gpu, Graph graph) {
  Topology topology{.fabric = std::move(fabric), .gpu = std::move(gpu), .shape = shape_of(graph)};
  topology.given_graph = std::make_shared<const Graph>(std::move(graph));
  return topology;
}

std::shared_ptr<const Graph> Topology::graph() const {
  return clos ? std::make_shared<const Graph>(build_graph(*clos)) : given_graph;
}

GpuSpec GpuCatalog::fall_back(Notes& notes) const {
  notes.assume("the topology names no GPU, so collectives are tuned as on " + fallback.name);
  return fallback;
}

}  // namespace astra
