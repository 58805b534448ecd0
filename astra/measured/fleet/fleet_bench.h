#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "astra/measured/fleet/fleet.h"
#include "astra/run/simulate.h"

// SuperBench's network benchmarks, on a simulated cluster. Each run has the fabric to itself.

namespace astra {

/// Who takes part in each collective.
enum class FleetScope : std::uint8_t {
  kNode,
  /// A node and its neighbour. A node's figure is the better of its two pairs', so that a slow
  /// node does not mark a healthy one.
  kPair,
  /// One GPU from each node. All nodes have the rail's figure.
  kRail,
};

inline constexpr auto kFleetScopes = std::to_array<Named<FleetScope>>(
    {{"node", FleetScope::kNode}, {"pair", FleetScope::kPair}, {"rail", FleetScope::kRail}});

inline constexpr auto kFleetOperations =
    std::to_array<Named<Collective>>({{"allreduce", Collective::kAllReduce},
                                      {"allgather", Collective::kAllGather},
                                      {"reducescatter", Collective::kReduceScatter},
                                      {"alltoall", Collective::kAllToAll},
                                      {"broadcast", Collective::kBroadcast},
                                      {"reduce", Collective::kReduce}});

/// The collectives at each size, compute beside an all-reduce, and each NIC's bandwidth and
/// latency.
Fleet bench_fleet(FleetScope scope, const std::vector<Collective>& collectives,
                  const std::vector<Bytes>& sizes, const Topology& topology,
                  const Settings& settings, Notes& notes);

/// Those of `metrics` that can be simulated, on every node. A metric runs in `scope` unless its
/// benchmark's name says otherwise, as "nccl-bw:pair" does.
Fleet simulate_metrics(const std::vector<std::string>& metrics, FleetScope scope,
                       const Topology& topology, const Settings& settings, Notes& notes);

}  // namespace astra
