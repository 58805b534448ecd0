#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "network/packet/congestion/congestion_control.h"
#include "network/packet/switch/port.h"
#include "network/routing/routed_flows.h"

namespace astra {

struct Message;

/// Holds flows back until others have delivered what they pass on. See `Edge`.
struct Gate {
  std::vector<QueuePair*> feeders;
  std::vector<QueuePair*> waiters;
  double progress = 0;      ///< The least share that any feeder has delivered.
  std::size_t laggard = 0;  ///< Such a feeder.

  /// Returns whether `progress` rose.
  bool update();
};

/// One flow: its sender and its receiver. Its packets have one size, and are numbered from 0.
struct alignas(64) QueuePair {
  struct Route {
    const PortHop* first_hop;
    std::uint64_t key;  ///< For spraying and random draws.
    Time one_way;       ///< For a packet on the idle fabric.
    Time ack_delay;
  };

  struct Gates {
    Gate* needs = nullptr;
    Gate* opens = nullptr;
    std::int64_t lead;  ///< How many packets it may be ahead of the one that it needs.
  };

  /// What steady state has jumped over. Such packets get no number: they count as sent and
  /// delivered, and leave that many fewer to send.
  struct Skipped {
    std::int64_t packets = 0;
    Time time;  ///< The pair's own clock leaves this out.
  };

  struct Sender {
    std::int64_t next = 0;
    std::int64_t acked = 0;
    std::int64_t fresh = 0;  ///< The first packet that has never been sent.
    std::uint32_t serial = 0;
    bool waiting = false;  ///< For its port, or for its pacing.
    Fifo<std::int64_t> resends;
  };

  /// The rate and the window that congestion control allows.
  struct Pacer {
    std::unique_ptr<CongestionControl> control;
    double window;
    double full_window;
    Time gap;  ///< Between two packets at its rate, or 0 at line rate.
    Time last_sent;
    Time next_send;
  };

  struct RetransmitTimer {
    Time last_progress;
    bool is_set = false;
    int timeouts = 0;  ///< In a row.
  };

  struct Receiver {
    std::int64_t expected = 0;
    std::set<std::int64_t> early;  ///< Received past a gap.
    std::int64_t nacked = -1;
    std::optional<Time> last_cnp;

    /// Returns whether the packet is new, and kept.
    bool accept(std::int64_t number, bool selective_repeat) {
      if (number != expected)
        return number > expected && selective_repeat && early.insert(number).second;
      for (++expected; !early.empty() && *early.begin() == expected; ++expected)
        early.erase(early.begin());
      return true;
    }
  };

  /// As the last steady-state sample saw it.
  struct Sample {
    std::int64_t sent = 0;
    Time last_sent;
    double rate = 0;  ///< In packets a tick.
    double control_rate = 0;
    double gate_progress = 0;
  };

  // What a switch needs of a packet's pair comes first, in one cache line.
  Message* message;
  const RoutedFlow* flow;
  std::int64_t wire_size;
  std::size_t telemetry_hops = 0;
  Route route;

  std::int64_t packets;
  std::int64_t payload;
  Gates gates;
  Skipped skipped;
  int in_network = 0;
  Sender sender;
  Pacer pacer;
  RetransmitTimer timer;
  Receiver receiver;
  std::optional<Time> finished;
  std::vector<Telemetry> telemetry;  ///< A path's records for each packet in flight, in a ring.
  Sample sample;

  Port& first_port() const { return *route.first_hop->port; }
  std::int64_t total() const { return packets - skipped.packets; }
  double delivered() const {
    return static_cast<double>(receiver.expected + skipped.packets) / static_cast<double>(packets);
  }
  /// How many packets, skipped ones too, a gate with this progress lets it have sent.
  std::int64_t allowed_by(double progress) const {
    const auto passed = static_cast<std::int64_t>(progress * static_cast<double>(packets) + 1e-6);
    return std::min(packets, passed + gates.lead);
  }
  std::int64_t allowed() const {
    return (gates.needs != nullptr ? allowed_by(gates.needs->progress) : packets) - skipped.packets;
  }
  bool may_send() const {
    if (receiver.expected == total()) return false;
    if (!sender.resends.empty()) return true;
    const std::int64_t in_flight = sender.next - sender.acked;
    if (in_flight > 0 && static_cast<double>((in_flight + 1) * wire_size) > pacer.window)
      return false;
    return sender.next < allowed();
  }
  Telemetry* telemetry_of(const Packet& packet) {
    return &telemetry[packet.serial % (telemetry.size() / telemetry_hops) * telemetry_hops];
  }
};

}  // namespace astra
