#include "network/faults/disconnection.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "system/input/text/quantity.h"

namespace astra {
namespace {

bool is_fabric(const Graph& graph, const Link& link) { return !graph.is_nvlink(link); }

bool is_live_fabric(const Graph& graph, const Link& link) {
  return is_fabric(graph, link) && link.state != LinkState::kDown;
}

/// Of the ranks that the whole fabric joins, those outside the largest component that is left.
std::vector<int> ranks_cut_off(const JobPlacement& job, const std::vector<int>& whole,
                               const std::vector<int>& remaining) {
  std::map<int, int> sizes;
  for (int rank = 0; rank < job.ranks; ++rank) ++sizes[remaining[job.placement.gpu_of(rank)]];
  std::map<int, int> largest;
  for (int rank = 0; rank < job.ranks; ++rank) {
    const GpuId gpu = job.placement.gpu_of(rank);
    int& best = largest.try_emplace(whole[gpu], remaining[gpu]).first->second;
    if (sizes[remaining[gpu]] > sizes[best]) best = remaining[gpu];
  }
  std::vector<int> ranks;
  for (int rank = 0; rank < job.ranks; ++rank) {
    const GpuId gpu = job.placement.gpu_of(rank);
    if (remaining[gpu] != largest[whole[gpu]]) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace

void throw_if_disconnected(const NoPath& error, const std::vector<JobPlacement>& jobs,
                           const Topology& faulty) {
  const auto* lost = dynamic_cast<const PathTimeout*>(&error);
  const FabricCondition then =
      lost != nullptr ? faulty.changes.condition_at(lost->time) : FabricCondition();
  const Graph graph = *in_condition(faulty, then).given_graph;
  if (std::ranges::count(graph.links, LinkState::kDown, &Link::state) == 0) return;

  const std::vector<int> whole = components(graph, is_fabric);
  const std::vector<int> remaining = components(graph, is_live_fabric);
  std::vector<std::string> cuts;
  for (const JobPlacement& job : jobs) {
    const std::vector<int> ranks = ranks_cut_off(job, whole, remaining);
    if (ranks.empty()) continue;
    cuts.push_back(fmt::format("the faults cut {} in two: rank{} {} cannot reach the other {}",
                               job.name.empty() ? "the job" : job.name,
                               ranks.size() == 1 ? "" : "s", ranges_text(ranks, 16),
                               job.ranks - std::ssize(ranks)));
  }
  if (cuts.empty()) cuts.push_back(fmt::format("the faults cut the job in two: {}", error.what()));
  const std::string when =
      lost == nullptr ? ""
                      : fmt::format(", from {} and for longer than the time-out of {}",
                                    readable(lost->time), readable(faulty.changes.timeout));
  throw RunError(fmt::format("{}{}", fmt::join(cuts, "; "), when));
}

}  // namespace astra
