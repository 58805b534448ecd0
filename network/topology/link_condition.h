#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <vector>

#include "network/topology/graph.h"
#include "system/core/time_span.h"
#include "system/input/text/names.h"

namespace astra {

struct Topology;

enum class LinkFaultKind : std::uint8_t { kDegraded, kLossy, kDown, kFlapping };

inline constexpr auto kLinkFaultKinds =
    std::to_array<Named<LinkFaultKind>>({{"degraded", LinkFaultKind::kDegraded},
                                         {"lossy", LinkFaultKind::kLossy},
                                         {"down", LinkFaultKind::kDown},
                                         {"flapping", LinkFaultKind::kFlapping}});

/// What is wrong with a link, in both its directions.
struct Impairment {
  LinkFaultKind ailment = LinkFaultKind::kDown;
  TimeSpan spell;
  double rate_share = 1;  ///< What a degraded link keeps.
  double loss = 0;        ///< The chance that a lossy link drops a packet.
  /// A flapping link is down for the first `outage` of every `period`.
  Time period;
  Time outage;

  bool lasts() const { return spell.is_whole_run() && ailment != LinkFaultKind::kFlapping; }
};

struct LinkFault {
  Impairment trouble;
  std::vector<int> links;  ///< In `Graph::links`.
};

struct LinkCondition {
  double rate_share = 1;
  LinkState state = LinkState::kUp;

  auto operator<=>(const LinkCondition&) const = default;
};

/// By link, for those that are not healthy.
using FabricCondition = std::map<int, LinkCondition>;

struct LinkFaults {
  std::vector<LinkFault> faults;
  /// How long a link is silent before routes go round it. One that is down from the start never is.
  Time reroute_delay = milliseconds(100);
  /// A job that waits this long for a path is lost. It is PyTorch's limit for an NCCL collective.
  Time timeout = seconds(600);

  /// Losses are no part of it.
  FabricCondition condition_at(Time time) const;
  /// The first time after `time` at which the condition may change, or kForever.
  Time next_change(Time time) const;
};

/// `topology` with its links in `condition`. Its shape, which is what the collective library
/// believes of it, stays as it was.
Topology in_condition(const Topology& topology, const FabricCondition& condition);

/// `topology` with the faults that last in its graph, and the others as its `changes`.
Topology with_faults(const Topology& topology, LinkFaults faults);

}  // namespace astra
