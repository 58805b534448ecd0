#include "network/faults/disconnection.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "network/flow/fault_injector.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

bool is_fabric(const Graph& graph, const Link& link) { return !graph.is_nvlink(link); }

bool is_live_fabric(const Graph& graph, const Link& link) {
  return is_fabric(graph, link) && link.state != LinkState::kDown;
}

/// Of the ranks that the whole fabric joins, those outside the largest piece that is left.
std::vector<int> ranks_cut_off(const Tenant& tenant, const std::vector<int>& whole,
                               const std::vector<int>& pieces) {
  std::map<int, int> sizes;
  for (int rank = 0; rank < tenant.ranks; ++rank) ++sizes[pieces[tenant.placement.gpu_of(rank)]];
  std::map<int, int> largest;
  for (int rank = 0; rank < tenant.ranks; ++rank) {
    const GpuId gpu = tenant.placement.gpu_of(rank);
    int& best = largest.try_emplace(whole[gpu], pieces[gpu]).first->second;
    if (sizes[pieces[gpu]] > sizes[best]) best = pieces[gpu];
  }
  std::vector<int> ranks;
  for (int rank = 0; rank < tenant.ranks; ++rank) {
    const GpuId gpu = tenant.placement.gpu_of(rank);
    if (pieces[gpu] != largest[whole[gpu]]) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace

void report_cut(const NoPath& error, const std::vector<Tenant>& tenants, const Topology& faulty) {
  const auto* lost = dynamic_cast<const LostPath*>(&error);
  const FabricCondition then =
      lost != nullptr ? faulty.changes.condition_at(lost->time) : FabricCondition();
  const Graph graph = *in_condition(faulty, then).given_graph;
  if (std::ranges::count(graph.links, LinkState::kDown, &Link::state) == 0) return;

  const std::vector<int> whole = components(graph, is_fabric);
  const std::vector<int> pieces = components(graph, is_live_fabric);
  std::vector<std::string> cuts;
  for (const Tenant& tenant : tenants) {
    const std::vector<int> ranks = ranks_cut_off(tenant, whole, pieces);
    if (ranks.empty()) continue;
    cuts.push_back(fmt::format("the faults cut {} in two: rank{} {} cannot reach the other {}",
                               tenant.name.empty() ? "the job" : tenant.name,
                               ranks.size() == 1 ? "" : "s", ranges_text(ranks, 16),
                               tenant.ranks - std::ssize(ranks)));
  }
  if (cuts.empty()) cuts.push_back(fmt::format("the faults cut the job in two: {}", error.what()));
  const std::string when =
      lost == nullptr ? ""
                      : fmt::format(", from {} and for longer than the time-out of {}",
                                    readable(lost->time), readable(faulty.changes.timeout));
  throw RunError(fmt::format("{}{}", fmt::join(cuts, "; "), when));
}

}  // namespace astra
