#include "network/usage/link_tally.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "network/routing/edge_route.h"
#include "network/routing/hop_cost.h"
#include "network/usage/link_locator.h"
#include "system/collective/planner.h"

namespace astra {
namespace {

/// The operations of one collective that the same groups run on one stream.
struct Family {
  GroupSet groups;
  int stream = 0;
  Cause cause = Cause::kOther;
  std::map<int, double> runs;  ///< By operation.
};

std::vector<Family> families_of(const Record& record) {
  std::vector<Family> families;
  std::map<std::tuple<GroupSet, int, Collective>, std::size_t> places;
  for (const Use& use : record.uses) {
    const Operation& operation = record.operations[use.operation];
    if (operation.collective == Collective::kBarrier) continue;
    const auto [entry, is_new] = places.try_emplace(
        {operation.groups, operation.stream, operation.collective}, families.size());
    if (is_new) families.push_back({operation.groups, operation.stream, use.cause});
    families[entry->second].runs[use.operation] += static_cast<double>(use.runs);
  }
  return families;
}

/// A pattern's edges that take one route, as one.
struct Strand {
  Edge edge;
  std::size_t channel;
};

/// Those of a family that have one pattern on groups of one shape.
struct Lot {
  const Pattern* pattern;
  const std::vector<Strand>* strands;
  std::vector<int> operations;
  double bytes = 0;
  int imprint = -1;  ///< Of the last group.
};

/// Lays each family on its routes, once for each group and pattern.
class LinkTallier {
 public:
  LinkTallier(const RoutedRun& run, const LinkAtlas& atlas, Planner& planner)
      : run_(run),
        atlas_(atlas),
        planner_(planner),
        router_(atlas.make_router(run.topology, run.seed)),
        places_(atlas.id_limit(), kUnused) {
    links_.reserve(places_.size());
    for (const Family& family : families_of(run.record)) add(family);
    sort_links();
  }

  LinkTally finish() && { return {std::move(links_), traffic(), std::move(imprints_)}; }

 private:
  static constexpr std::uint32_t kUnused = UINT32_MAX;

  std::vector<NodeTraffic> traffic() const {
    std::vector<NodeTraffic> traffic;
    traffic.reserve(between_nodes_.size());
    for (const auto& [pair, bytes] : between_nodes_) {
      traffic.push_back(
          {static_cast<int>(pair / kMostGpus), static_cast<int>(pair % kMostGpus), bytes});
    }
    std::ranges::sort(traffic, {}, [](const NodeTraffic& cell) {
      return std::pair{cell.from, cell.to};
    });
    return traffic;
  }

  const Plan& plan_of(int id, const Group& group) {
    const Operation& operation = run_.record.operations[id];
    return planner_.plan(operation.collective, operation.size, group);
  }

  void add(const Family& family) {
    // Groups have the same shape if they get the same plan for any one operation.
    std::unordered_map<const Plan*, std::vector<Lot>> lots_by_shape;
    for (int index = 0; index < family.groups.count; ++index) {
      const Group group = family.groups[index];
      std::vector<Lot>& lots = lots_by_shape[&plan_of(family.runs.begin()->first, group)];
      if (lots.empty()) lots = lots_of(family, group);
      for (Lot& lot : lots) {
        trace(family, lot, group, has_every_transfer(run_) ? &imprint_of(lot, index) : nullptr);
      }
    }
  }

  std::vector<Lot> lots_of(const Family& family, const Group& group) {
    std::vector<Lot> lots;
    for (const auto& [operation, runs] : family.runs) {
      const Plan& plan = plan_of(operation, group);
      auto lot = std::ranges::find(lots, plan.pattern, &Lot::pattern);
      if (lot == lots.end())
        lot = lots.insert(lot, {plan.pattern, &strands_of(*plan.pattern, group)});
      lot->operations.push_back(operation);
      lot->bytes += plan.size.real() * runs;
    }
    return lots;
  }

  /// A channel's number matters only to a hash, so other edges between two members are merged.
  const std::vector<Strand>& strands_of(const Pattern& pattern, const Group& group) {
    std::vector<Strand>& strands = strands_[pattern.id];
    if (!strands.empty()) return strands;
    const ClusterShape& shape = run_.topology.shape;
    const auto is_hashed = [&](const Edge& edge) {
      if (run_.routing != Routing::kEcmp || std::min(edge.from, edge.to) < 0) return false;
      return !shape.nvswitch || shape.direct_connect ||
             shape.domain_of(group[edge.from]) != shape.domain_of(group[edge.to]);
    };
    std::vector<Strand> all;
    for (const Phase& phase : pattern.phases) {
      for (std::size_t channel = 0; channel < phase.size(); ++channel) {
        for (const Edge& edge : phase[channel].edges) {
          if (edge.share > 0) all.push_back({edge, is_hashed(edge) ? channel : 0});
        }
      }
    }
    const auto route_of = [](const Strand& strand) {
      return std::tuple{strand.edge.from, strand.edge.to, strand.channel};
    };
    std::ranges::stable_sort(all, {}, route_of);
    for (const Strand& strand : all) {
      if (!strands.empty() && route_of(strands.back()) == route_of(strand)) {
        strands.back().edge.share += strand.edge.share;
      } else {
        strands.push_back(strand);
      }
    }
    return strands;
  }

  Imprint& imprint_of(Lot& lot, int group) {
    if (lot.imprint < 0 || !LinkHistory::times_groups_as_one(run_)) {
      lot.imprint = static_cast<int>(imprints_.size());
      imprints_.push_back({lot.operations, group});
    }
    return imprints_[lot.imprint];
  }

  void trace(const Family& family, const Lot& lot, const Group& group, Imprint* imprint) {
    const HopCost cost(*lot.pattern, run_.topology.transport.overhead());
    for (const auto& [edge, channel] : *lot.strands) {
      route_edge(*router_, edge, group, connection_of(family.stream, channel), route_);
      for (const Hop& hop : route_.hops) {
        const std::uint32_t place = place_of(hop);
        const double share = edge.share * hop.share;
        const double seconds_per_byte = cost.seconds_per_byte(hop, share);
        links_[place].bytes[family.cause] += lot.bytes * share;
        links_[place].busy_seconds += lot.bytes * seconds_per_byte;
        if (imprint != nullptr) add_load(*imprint, {place, seconds_per_byte});
      }
      if (std::min(edge.from, edge.to) < 0) continue;
      const std::int64_t from = run_.topology.shape.node_of(group[edge.from]);
      const std::int64_t to = run_.topology.shape.node_of(group[edge.to]);
      if (from != to) between_nodes_[from * kMostGpus + to] += lot.bytes * edge.share;
    }
    if (imprint != nullptr && imprint->first_groups_loads == 0) {
      imprint->first_groups_loads = imprint->loads.size();
    }
  }

  std::uint32_t place_of(const Hop& hop) {
    std::uint32_t& place = places_[hop.link];
    if (place == kUnused) {
      place = static_cast<std::uint32_t>(links_.size());
      links_.push_back(atlas_.place(hop));
    }
    return place;
  }

  void add_load(Imprint& imprint, const LinkLoad& load) {
    positions_.resize(links_.size());
    std::size_t& position = positions_[load.link];
    if (position >= imprint.loads.size() || imprint.loads[position].link != load.link) {
      position = imprint.loads.size();
      imprint.loads.push_back({load.link, 0});
    }
    imprint.loads[position].seconds_per_byte += load.seconds_per_byte;
  }

  /// By level and then by number. A counting sort, in place, since there may be millions.
  void sort_links() {
    std::vector<std::uint32_t> next;  // By level.
    for (const UsedLink& link : links_) {
      next.resize(std::max<std::size_t>(next.size(), link.tier + 1));
      ++next[link.tier];
    }
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    std::vector<std::uint32_t> targets(links_.size());
    for (const std::uint32_t place : places_) {
      if (place != kUnused) targets[place] = next[links_[place].tier]++;
    }
    for (Imprint& imprint : imprints_) {
      for (LinkLoad& load : imprint.loads) load.link = targets[load.link];
    }
    for (std::uint32_t place = 0; place < targets.size(); ++place) {
      while (targets[place] != place) {
        std::swap(links_[place], links_[targets[place]]);
        std::swap(targets[place], targets[targets[place]]);
      }
    }
  }

  const RoutedRun& run_;
  const LinkAtlas& atlas_;
  Planner& planner_;
  std::unique_ptr<Router> router_;
  Route route_;
  std::map<int, std::vector<Strand>> strands_;  ///< By pattern.
  std::vector<std::uint32_t> places_;           ///< In `links_`, by the router's number.
  std::vector<UsedLink> links_;
  std::unordered_map<std::int64_t, double> between_nodes_;
  std::vector<Imprint> imprints_;
  std::vector<std::size_t> positions_;  ///< Where a link may be in the imprint being traced.
};

}  // namespace

LinkTally tally_links(const RoutedRun& run, const LinkAtlas& atlas, Planner& planner) {
  return LinkTallier(run, atlas, planner).finish();
}

}  // namespace astra
