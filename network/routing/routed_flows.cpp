#include "network/routing/routed_flows.h"

#include <algorithm>

#include "network/routing/edge_route.h"

namespace astra {
namespace {

std::vector<Paths> paths_of(const Edge& edge, const Group& group, std::uint64_t connection,
                            GraphRouter& router) {
  const auto [end, member] = std::minmax(edge.from, edge.to);
  if (end >= 0) return router.paths(group[edge.from], group[edge.to], connection);
  return router.port_paths(group[member], end == kNvSwitch,
                           member == edge.from ? Direction::kUp : Direction::kDown);
}

}  // namespace

std::vector<RoutedPhase> route_flows(const Pattern& pattern, const Group& group, int stream,
                                     GraphRouter& router) {
  const Graph& graph = router.graph();
  const auto gpu = [&](int member) { return member < 0 ? member : group[member]; };
  std::vector<RoutedPhase> phases;
  for (const Phase& channels : pattern.phases) {
    RoutedPhase& phase = phases.emplace_back();
    for (std::size_t index = 0; index < channels.size(); ++index) {
      const int first_gate = phase.gates;
      const auto gate = [&](int own) {
        if (own == kNoGate) return kNoGate;
        phase.gates = std::max(phase.gates, first_gate + own + 1);
        return first_gate + own;
      };
      for (const Edge& edge : channels[index].edges) {
        for (Paths& paths : paths_of(edge, group, connection_of(stream, index), router)) {
          const bool nvlink = std::ranges::all_of(paths.hops, [&](const Paths::NextHop& hop) {
            return graph.is_nvlink(graph.links[hop.link / 2]);
          });
          const double efficiency = nvlink ? pattern.nvlink_efficiency : pattern.network_efficiency;
          const double share = edge.share * paths.share / efficiency;
          phase.flows.push_back({gpu(edge.from), gpu(edge.to), share, nvlink, gate(edge.needs),
                                 gate(edge.opens), channels[index].ring_steps, std::move(paths)});
        }
      }
    }
  }
  return phases;
}

double error_rate_of(const Link& link, const Graph& graph, const RoceSettings& roce) {
  return link.error_rate > 0 || graph.is_nvlink(link) ? link.error_rate : roce.error_rate;
}

}  // namespace astra
