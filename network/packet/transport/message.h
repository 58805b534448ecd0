#pragma once

#include <cstdint>
#include <vector>

#include "network/packet/switch/packet_fabric.h"
#include "network/packet/transport/queue_pair.h"
#include "network/routing/routed_flows.h"

namespace astra {

/// One phase of a pattern on the fabric's ports. It holds for any size.
struct MessageRoutes {
  MessageRoutes(RoutedPhase routed, int stream, PacketFabric& fabric);

  MessageRoutes(const MessageRoutes&) = delete;  // Its hops point at each other.
  MessageRoutes(MessageRoutes&&) = default;

  RoutedPhase phase;
  std::vector<PortHop> hops;
  std::vector<const PortHop*> first_hops;  ///< By flow.
  std::vector<Port*> ports;                ///< Each once.
  int stream;
  std::uint64_t id = 0;
  /// Equal for routes that differ only in which of the fabric's like ports they use.
  std::uint64_t shape = 0;
  bool multipath = false;  ///< Some packet has a choice of paths.
  bool lossy = false;
};

/// One run of a phase with a size.
struct Message {
  const MessageRoutes* routes;
  Bytes size;
  Time start;
  LinkPartition* partition = nullptr;

  std::vector<QueuePair> pairs;  ///< Empty until it is opened.
  std::vector<Gate> gates;
  PacketCounters counters;
  bool drew_at_random = false;
  /// When the last flow's last acknowledgement arrives. Known as soon as that is sent.
  Time end;
  std::size_t unfinished = 0;

  /// Makes its queue pairs. With `in_trains`, several NVLink packets may travel as one.
  void open(const PacketFabric& fabric, bool in_trains = false);
  bool is_open() const { return !pairs.empty(); }
  bool is_delivered() const { return is_open() && unfinished == 0; }
  /// It cannot end before this, given that it has been simulated up to `now`.
  Time earliest_end(Time now) const;
  /// Adds the completion time of each flow that crosses the fabric, and its time when idle.
  void list_flows(std::vector<FlowResult>& flows) const;
};

}  // namespace astra
