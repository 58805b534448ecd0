#include "system/collective/algorithms/added_algorithm.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

namespace astra {
namespace {

/// Backends keep a channel's gates in an array.
constexpr int kMostGates = 1 << 25;

/// The rule that an edge breaks by itself, or nothing.
std::string_view edge_flaw(const Edge& edge, const GroupShape& group, const ClusterShape& cluster) {
  const auto [low, high] = std::minmax(edge.from, edge.to);
  if (low < kFabricSwitch || high >= group.size) return "an end is no member of the group";
  if (high < 0 || low == high) return "an edge joins two members, or a member and a switch";
  if (low == kNvSwitch && !cluster.nvswitch) return "this cluster has no NVSwitch";
  if (low == kFabricSwitch && (cluster.direct_connect || group.domain_count() == 1)) {
    return "this group crosses no switch of the fabric";
  }
  if (!(edge.share > 0) || std::isinf(edge.share)) return "a share is a finite number above 0";
  if (std::min(edge.needs, edge.opens) < kNoGate ||
      std::max(edge.needs, edge.opens) >= kMostGates) {
    return "a gate is kNoGate, or a small number from 0";
  }
  return {};
}

void check_channel(const Channel& channel, const GroupShape& group, const ClusterShape& cluster,
                   const std::string& place) {
  if (channel.edges.empty() || channel.ring_steps < 0) {
    throw std::invalid_argument(place + ": a channel has edges, and ring_steps of 0 or more");
  }
  std::set<int> needed;
  for (const Edge& edge : channel.edges) {
    std::string_view flaw = edge_flaw(edge, group, cluster);
    if (edge.needs != kNoGate) needed.insert(edge.needs);
    if (flaw.empty() && channel.ring_steps == 0 && needed.contains(edge.opens)) {
      flaw = "outside a ring, list the edges that open a gate before those that need it";
    }
    if (flaw.empty()) continue;
    throw std::invalid_argument(
        fmt::format("{}, edge from {} to {}: {}", place, edge.from, edge.to, flaw));
  }
}

bool leaves_domain(const Edge& edge, const GroupShape& group) {
  const auto [low, high] = std::minmax(edge.from, edge.to);
  if (low < 0) return low == kFabricSwitch;
  return group.domain_of(low) != group.domain_of(high);
}

/// Hops between domains, and inside them.
using HopPair = std::pair<double, double>;

HopPair longest_in(const Channel& channel, const GroupShape& group) {
  if (channel.ring_steps > 0) {
    const auto leaves = [&](const Edge& edge) { return leaves_domain(edge, group); };
    const double across = channel.ring_steps *
                          static_cast<double>(std::ranges::count_if(channel.edges, leaves)) /
                          static_cast<double>(channel.edges.size());
    return {across, channel.ring_steps - across};
  }
  HopPair longest;
  std::map<int, HopPair> at_gate;
  for (const Edge& edge : channel.edges) {
    HopPair chain = at_gate[edge.needs];
    ++(leaves_domain(edge, group) ? chain.first : chain.second);
    if (edge.opens != kNoGate) at_gate[edge.opens] = std::max(at_gate[edge.opens], chain);
    longest = std::max(longest, chain);
  }
  return longest;
}

}  // namespace

std::vector<Phase> checked_phases(const AddedAlgorithm& algorithm, const Layout& layout,
                                  const ClusterShape& cluster) {
  const GroupShape& group = layout.group;
  const std::string run = fmt::format("the algorithm \"{}\", for {} on {} GPUs", algorithm.name,
                                      name_of(kCollectives, layout.collective), group.size);
  std::vector<Phase> phases = algorithm.lay_out(layout);
  std::vector<bool> takes_part(group.size);
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    if (phases[phase].empty()) {
      throw std::invalid_argument(fmt::format("{}: phase {} has no channel", run, phase));
    }
    for (std::size_t index = 0; index < phases[phase].size(); ++index) {
      const Channel& channel = phases[phase][index];
      check_channel(channel, group, cluster,
                    fmt::format("{}: phase {}, channel {}", run, phase, index));
      for (const Edge& edge : channel.edges) {
        if (edge.from >= 0) takes_part[edge.from] = true;
        if (edge.to >= 0) takes_part[edge.to] = true;
      }
    }
  }
  for (int member = 0; member < group.size; ++member) {
    if (takes_part[member]) continue;
    throw std::invalid_argument(fmt::format("{}: member {} is on no edge", run, member));
  }
  return phases;
}

HopCount count_hops(const std::vector<Phase>& phases, const GroupShape& group) {
  HopCount count;
  for (const Phase& phase : phases) {
    HopPair longest;
    for (const Channel& channel : phase) {
      longest = std::max(longest, longest_in(channel, group));
      count.only_rings = count.only_rings && channel.ring_steps > 0;
      for (const Edge& edge : channel.edges) {
        count.in_nvswitch = count.in_nvswitch || edge.from == kNvSwitch || edge.to == kNvSwitch;
      }
    }
    count.across += longest.first;
    count.inside += longest.second;
  }
  return count;
}

}  // namespace astra
