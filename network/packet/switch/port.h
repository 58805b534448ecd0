#pragma once

#include <cstdint>
#include <vector>

#include "network/routing/router.h"
#include "network/topology/graph.h"
#include "network/topology/link_condition.h"
#include "network/topology/roce.h"
#include "system/core/fifo.h"
#include "system/result/network_log.h"

namespace astra {

class LinkPartition;
struct Port;
struct QueuePair;

/// One link of a flow's paths, and the next hops that follow it.
struct PortHop {
  Port* port = nullptr;
  const PortHop* next = nullptr;
  std::uint32_t choices = 0;  ///< How many lie side by side at `next`; 0 at the receiver.
};

struct Packet {
  QueuePair* pair;
  const PortHop* hop;  ///< That it last took.
  Time sent;           ///< By its queue pair's clock.
  std::int64_t number;
  std::uint32_t serial;            ///< Counts the pair's packets, resent ones too.
  std::uint16_t paths_so_far = 1;  ///< That it could have taken to get there.
  std::uint8_t hops = 0;
  bool marked = false;
};

struct QueuedPacket {
  Packet packet;
  const PortHop* hop;  ///< That it is to take.
};

/// What changes at a port while it is in use.
struct PortState {
  LinkPartition* partition = nullptr;
  int users = 0;                      ///< Messages that may cross it.
  std::int64_t* occupancy = nullptr;  ///< Of its switch's buffer.

  Fifo<QueuedPacket> queue;
  Fifo<QueuePair*> senders;  ///< Those that start here and have a packet to send, in turn.
  std::int64_t queued_bytes = 0;
  std::int64_t sent_bytes = 0;
  Time busy_since;
  Time free_at;
  bool service_due = false;
  bool senders_turn = false;

  bool paused = false;
  Time paused_since;
  /// Bytes that this port sent and that wait in the switch at its far end, which pauses it for
  /// them.
  std::int64_t held_bytes = 0;
  bool pause_asked = false;

  /// As the last steady-state sample saw it.
  std::int64_t sampled_queue = 0;
  std::int64_t sampled_sent = 0;
  double sampled_rate = 0;  ///< In bytes a tick.

  bool has_work() const { return !queue.empty() || !senders.empty(); }
};

/// The sending end of one direction of a link.
struct Port : PortState {
  LinkId link;
  int index;  ///< Among the ports that have been made.
  int from;
  int to;
  Wire wire;
  double ticks_per_byte;
  double error_rate;
  bool lossy;  ///< It has an error rate, or `losses`.
  /// Its queue lies in a switch's shared buffer, with PFC and ECN. Otherwise it is an NVLink port
  /// or a GPU's, which the senders' windows keep from overflowing.
  bool buffered;
  std::int64_t shared_pool;  ///< The buffer less all its ports' headroom.
  EcnProfile ecn;

  PortHop event_hop{this};  ///< Names the port in events that have no packet.

  std::vector<PortSample> series;
  std::vector<Impairment> losses;  ///< Those that come and go.

  double loss_at(Time now) const;

  Time time_to_send(std::int64_t bytes) const {
    return Time::nearest(static_cast<double>(bytes) * ticks_per_byte);
  }

  PortSample& sample(std::int64_t interval);
  /// Adds the pause that ends at `until` to the series.
  void record_pause(Time until, Time interval);
  /// Adds a span that was jumped over, at the rate and with the queue of the last sample.
  void record_steady(Time begin, Time end, Time interval);
};

}  // namespace astra
