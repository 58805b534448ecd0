#pragma once

#include <memory>
#include <set>
#include <vector>

#include "network/packet/congestion/congestion_control.h"
#include "network/packet/switch/packet_fabric.h"
#include "network/routing/routed_flows.h"

namespace astra {

/// One phase of a pattern on the fabric's ports. It holds for any size.
struct Circuit {
  Circuit(WiredPhase phase, int stream, Fabric& fabric);

  Circuit(const Circuit&) = delete;  // Its ways point at each other.
  Circuit(Circuit&&) = default;

  WiredPhase wired;
  std::vector<Way> ways;
  std::vector<const Way*> first_ways;  ///< By flow.
  std::vector<Port*> ports;            ///< Each once.
  int stream;
  std::uint64_t id = 0;
  /// Equal for circuits that differ only in which of the fabric's like ports they use.
  std::uint64_t shape = 0;
  bool forks = false;  ///< Some packet has a choice of paths.
  bool lossy = false;
};

struct Message;

struct Gate {
  std::vector<QueuePair*> feeders;
  std::vector<QueuePair*> waiters;
  double progress = 0;      ///< The least share that any feeder has delivered.
  std::size_t laggard = 0;  ///< Such a feeder.

  /// Returns whether `progress` rose.
  bool update();
};

/// One flow: its sender and its receiver. Its packets have one size, and are numbered from 0.
///
/// Packets that are skipped in steady state get no number. They count as sent and delivered, and
/// leave that many fewer to send.
struct alignas(64) QueuePair {
  // What every packet needs comes first, in one cache line.
  Message* message;
  const Way* first_way;
  std::int64_t wire_size;
  std::int64_t next = 0;
  std::int64_t acked = 0;
  std::int64_t expected = 0;
  double window;
  std::size_t telemetry_hops = 0;

  const WiredFlow* flow;
  std::uint64_t key;  ///< For its random draws.
  Gate* needs = nullptr;
  Gate* opens = nullptr;
  std::int64_t packets;
  std::int64_t lead;  ///< How many it may be ahead of its gate.
  std::int64_t payload;
  Time one_way;  ///< For a packet on the idle fabric.
  Time ack_delay;
  std::unique_ptr<CongestionControl> control;

  std::int64_t skipped = 0;
  Time skipped_time;  ///< Its own clock leaves this out.

  std::int64_t fresh = 0;  ///< The first packet that has never been sent.
  std::uint32_t serial = 0;
  double full_window;
  Time gap;  ///< Between two packets at its rate, or 0 at line rate.
  Time last_sent;
  Time next_send;
  bool waiting = false;  ///< For its port, or for its pacing.
  Fifo<std::int64_t> resends;
  Time last_progress;
  bool timer_set = false;
  int timeouts = 0;

  std::set<std::int64_t> early;  ///< Received past a gap.
  std::int64_t nacked = -1;
  std::optional<Time> last_cnp;
  int in_network = 0;
  std::optional<Time> finished;

  std::vector<Telemetry> telemetry;  ///< A path's records for each packet in flight, in a ring.

  /// As the last steady-state sample saw it.
  struct Meter {
    std::int64_t sent = 0;
    Time last_sent;
    double rate = 0;  ///< In packets a tick.
    double control_rate = 0;
    double gate_progress = 0;
  } meter;

  Port& first_port() const { return *first_way->port; }
  std::int64_t total() const { return packets - skipped; }
  double share_of(std::int64_t count) const {
    return static_cast<double>(count) / static_cast<double>(packets);
  }
  double delivered() const { return share_of(expected + skipped); }
  /// How many packets, skipped ones too, a gate with this progress lets it have sent.
  std::int64_t allowed_by(double progress) const {
    return std::min(
        packets, static_cast<std::int64_t>(progress * static_cast<double>(packets) + 1e-6) + lead);
  }
  std::int64_t allowed() const {
    return (needs != nullptr ? allowed_by(needs->progress) : packets) - skipped;
  }
  Telemetry* telemetry_of(const Packet& packet) {
    return &telemetry[packet.serial % (telemetry.size() / telemetry_hops) * telemetry_hops];
  }
};

/// One run of a circuit with a size.
struct Message {
  const Circuit* circuit;
  Bytes size;
  Time start;
  Island* island = nullptr;

  std::vector<QueuePair> pairs;  ///< Empty until it is opened.
  std::vector<Gate> gates;
  PacketCounters counters;
  bool drew_at_random = false;
  /// When the last flow's last acknowledgement arrives. Known as soon as that is sent.
  Time end;
  std::size_t unfinished = 0;

  /// Makes its queue pairs. With `in_trains`, several NVLink packets may travel as one.
  void open(const Fabric& fabric, bool in_trains = false);
  bool is_open() const { return !pairs.empty(); }
  bool is_delivered() const { return is_open() && unfinished == 0; }
  /// It cannot end before this, given that it has been simulated up to `now`.
  Time earliest_end(Time now) const;
};

}  // namespace astra
