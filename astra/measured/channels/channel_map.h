#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "network/topology/topology.h"
#include "system/collective/nccl/library.h"
#include "system/core/error.h"

namespace astra {

/// Transports have NCCL's names, such as "P2P/IPC" and "NET/IB/0/GDRDMA".
constexpr bool is_network(std::string_view transport) {
  return transport.starts_with("NET") || transport.starts_with("COLLNET");
}

/// Whether the data is known to pass through the host's memory.
constexpr bool is_slow(std::string_view transport) {
  return !transport.empty() && !transport.starts_with("P2P") &&
         transport.find("GDRDMA") == std::string_view::npos;
}

/// In a tree it runs from parent to child; in CollNet from kFabricSwitch to a head, and on down.
struct ChannelEdge {
  int from;
  int to;
  std::string transport;           ///< Empty if no line gives it.
  std::string receiver_transport;  ///< Set where the receiver names another, such as its own NIC.

  bool slow() const { return is_slow(transport) || is_slow(receiver_transport); }
  bool operator==(const ChannelEdge&) const = default;
};

/// One channel's ring, tree or CollNet layout.
struct ChannelGraph {
  Algorithm algorithm;
  int channel;
  std::vector<ChannelEdge> edges;  ///< A ring's are in its order, from rank 0 if it is complete.
  bool complete = true;            ///< It reaches every rank; a ring also closes, and repeats none.

  /// The ranks that a complete ring visits.
  RingOrder order() const;
};

struct CommunicatorMap {
  int number = 0;  ///< Its place in the log, from 0.
  std::string id;
  int ranks = 0;
  std::map<int, std::string> hosts;  ///< Of the ranks that logged anything.
  std::vector<ChannelGraph> graphs;  ///< Rings, then trees, then CollNet.
};

/// Who is connected to whom, on a real cluster or in our plan.
struct ChannelMap {
  std::string library;
  std::vector<CommunicatorMap> communicators;
  std::int64_t lines = 0;
  std::int64_t lines_not_understood = 0;
};

/// Rebuilds the channels of an NCCL or RCCL log, and warns of all that is missing from it. Throws
/// an InputError if it tells of none.
ChannelMap read_channel_map(const std::string& path, Notes& notes);

/// The channels of an all-reduce over the first `gpus` GPUs, for each algorithm that can run it.
ChannelMap plan_channel_map(const Topology& topology, Library library, int gpus);

void warn_of_slow_edges(const ChannelMap& map, Notes& notes);

/// For Library::forced_rings: the complete rings of the first communicator of each size that has
/// any. Throws an InputError if none has.
std::vector<RingOrder> read_ring_orders(const std::string& path, Notes& notes);

}  // namespace astra
