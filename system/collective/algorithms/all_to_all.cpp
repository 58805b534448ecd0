#include <fmt/core.h>

#include "system/collective/algorithms.h"

namespace astra {
namespace {

void check_size(const GroupShape& group, int edges_per_member) {
  if (std::int64_t{group.size} * edges_per_member <= kMostConnections) return;
  throw InputError(fmt::format(
      "an all-to-all over {} GPUs needs more than the limit of {} connections; use a smaller group",
      group.size, kMostConnections));
}

}  // namespace

std::vector<Phase> direct(const Layout& layout) {
  std::vector<Phase> phases(1);
  std::vector<Edge>& edges = phases[0].emplace_back().edges;
  if (layout.collective == Collective::kSendReceive) {
    edges.push_back({0, 1, 1.0});
    return phases;
  }
  const int size = layout.group.size;
  check_size(layout.group, size);
  for (int from = 0; from < size; ++from) {
    for (int step = 1; step < size; ++step)
      edges.push_back({from, (from + step) % size, 1.0 / size});
  }
  return phases;
}

std::vector<Phase> pxn(const Layout& layout) {
  const GroupShape& group = layout.group;
  check_size(group, group.domain_count() + group.domains[0].size);
  const double slice = 1.0 / group.size;

  std::vector<Phase> phases(1);
  std::vector<Edge>& edges = phases[0].emplace_back().edges;
  for (int index = 0; index < group.domain_count(); ++index) {
    const GroupShape::Domain& home = group.domains[index];
    for (int place = 0; place < home.size; ++place) {
      // A member relays for the receivers that have its place in their own domains.
      const int relay = home.first + place;
      std::vector<int> receivers;
      for (int step = 1; step < group.domain_count(); ++step) {
        const GroupShape::Domain& away = group.domains[(index + step) % group.domain_count()];
        for (int i = place; i < away.size; i += home.size) receivers.push_back(away.first + i);
      }
      const double gathered = slice * static_cast<double>(1 + receivers.size());
      for (int step = 1; step < home.size; ++step) {
        edges.push_back({home.after(relay, step), relay, gathered, kNoGate, relay});
      }
      for (const int to : receivers)
        edges.push_back({relay, to, slice * home.size, relay, kNoGate});
    }
  }
  return phases;
}

}  // namespace astra
