#include <fmt/core.h>

#include <utility>

#include "network/packet/engine/packet_engine.h"

namespace astra {
namespace {

using Kind = PacketEvent::Kind;

/// A flow that times out this often in a row has no working path.
constexpr int kMostTimeouts = 100;

}  // namespace

bool WireProtocol::may_send(const QueuePair& pair) {
  if (pair.expected == pair.total()) return false;
  if (!pair.resends.empty()) return true;
  const std::int64_t in_flight = pair.next - pair.acked;
  if (in_flight > 0 && static_cast<double>((in_flight + 1) * pair.wire_size) > pair.window)
    return false;
  return pair.next < pair.allowed();
}

void WireProtocol::begin(QueuePair& pair) {
  if (pair.control->rate() < in_bytes_per_second(pair.first_port().wire.rate)) {
    follow_control(pair);
    pair.next_send = now;
  }
  offer(pair);
}

void WireProtocol::offer(QueuePair& pair) {
  if (pair.waiting || !may_send(pair)) return;
  pair.waiting = true;
  Port& port = pair.first_port();
  if (pair.next_send > std::max(now, port.free_at)) {
    events.push(pair.next_send, {{&pair}, Kind::kPaced});
    return;
  }
  port.senders.push(&pair);
  serve(port);
}

void WireProtocol::advance(Gate& gate) {
  if (!gate.update()) return;
  for (QueuePair* waiter : gate.waiters) offer(*waiter);
}

void WireProtocol::send_from(QueuePair& pair) {
  pair.waiting = false;
  if (!may_send(pair)) return;
  const std::int64_t number = pair.resends.empty() ? pair.next++ : pair.resends.pop();
  PacketCounters& counters = pair.message->counters;
  ++counters.simulated;
  counters.resent += number < pair.fresh ? 1 : 0;
  pair.fresh = std::max(pair.fresh, number + 1);
  // The time-out runs from when there was last nothing to wait for.
  if (number == pair.acked) pair.last_progress = now;
  pair.last_sent = now;
  pair.next_send = now + pair.gap;
  ++pair.in_network;
  transmit(
      *pair.first_way,
      {.pair = &pair, .sent = now - pair.skipped_time, .number = number, .serial = pair.serial++});
  offer(pair);
}

/// Returns whether the packet is new to the receiver, and kept.
bool WireProtocol::accept(QueuePair& pair, std::int64_t number) const {
  if (number != pair.expected) {
    return number > pair.expected && fabric_.roce.selective_repeat &&
           pair.early.insert(number).second;
  }
  for (++pair.expected; !pair.early.empty() && *pair.early.begin() == pair.expected;
       ++pair.expected) {
    pair.early.erase(pair.early.begin());
  }
  return true;
}

void WireProtocol::receive(Packet packet) {
  QueuePair& pair = *packet.pair;
  PacketCounters& counters = pair.message->counters;
  const std::int64_t expected_before = pair.expected;
  if (accept(pair, packet.number)) counters.delivered += Bytes(pair.payload);

  // On a single path, a gap can only be a loss.
  const bool gap = packet.number > pair.expected || !pair.early.empty();
  const bool nack =
      gap && fabric_.transport.routing == Routing::kEcmp && pair.nacked != pair.expected;
  if (nack) pair.nacked = pair.expected;
  const bool cnp = packet.marked &&
                   (!pair.last_cnp || now - *pair.last_cnp >= fabric_.roce.congestion.cnp_interval);
  if (cnp) {
    pair.last_cnp = now;
    ++counters.cnps;
  }
  packet.number = pair.expected;
  events.push_after(now, pair.ack_delay, {packet, Kind::kAck, nack, cnp});

  if (pair.opens != nullptr && pair.expected > expected_before) advance(*pair.opens);
  leave_network(pair);
}

void WireProtocol::leave_network(QueuePair& pair) {
  if (--pair.in_network > 0 || pair.expected < pair.total()) return;
  pair.finished = now + pair.ack_delay;
  pair.message->end = std::max(pair.message->end, *pair.finished);
  --pair.message->unfinished;
}

void WireProtocol::take_ack(const PacketEvent& ack) {
  const Packet& packet = ack.packet;
  QueuePair& pair = *packet.pair;
  if (packet.number > pair.acked) {
    pair.acked = packet.number;
    pair.next = std::max(pair.next, pair.acked);
    pair.last_progress = now;
    pair.timeouts = 0;
  }
  if (ack.nack && fabric_.roce.selective_repeat) pair.resends.push(packet.number);
  if (ack.nack && !fabric_.roce.selective_repeat) pair.next = pair.acked;

  const double rate = pair.control->rate();
  std::span<const Telemetry> hops;
  if (pair.telemetry_hops > 0) hops = {pair.telemetry_of(packet), packet.hops};
  pair.control->on_ack({now, now - pair.skipped_time - packet.sent, pair.acked, pair.next,
                        packet.marked, ack.cnp, hops});
  if (pair.control->rate() != rate) follow_control(pair);
  offer(pair);
}

void WireProtocol::follow_control(QueuePair& pair) const {
  const double rate = pair.control->rate();
  const double share = rate / in_bytes_per_second(pair.first_port().wire.rate);
  pair.gap = share < 1 ? seconds(static_cast<double>(pair.wire_size) / rate) : Time();
  pair.next_send = pair.last_sent + pair.gap;
  if (fabric_.roce.window_follows_rate || pair.telemetry_hops > 0) {
    // The spare packet stays, or rounding down to whole packets would hold a flow under its rate.
    const auto spare = static_cast<double>(pair.wire_size);
    pair.window = (pair.full_window - spare) * share + spare;
  }
}

/// A real timer runs all the time. This one starts at a drop, since without one it never fires.
void WireProtocol::drop(const Packet& packet) {
  QueuePair& pair = *packet.pair;
  ++pair.message->counters.dropped;
  ++disturbances;
  if (!std::exchange(pair.timer_set, true)) {
    events.push(std::max(now, pair.last_progress + fabric_.roce.timeout), {{&pair}, Kind::kTimer});
  }
  leave_network(pair);
}

void WireProtocol::check_timer(QueuePair& pair) {
  const Time due = pair.last_progress + fabric_.roce.timeout;
  pair.timer_set = pair.expected < pair.fresh && due > now;
  if (pair.timer_set) events.push(due, {{&pair}, Kind::kTimer});
  if (pair.timer_set || pair.expected == pair.fresh) return;

  ++pair.message->counters.timeouts;
  if (++pair.timeouts > kMostTimeouts) {
    throw RunError(
        fmt::format("the run cannot finish: the flow from GPU {} to GPU {} timed out {} times "
                    "in a row; lower its links' error rate",
                    pair.flow->source, pair.flow->destination, kMostTimeouts));
  }
  pair.last_progress = now;
  pair.nacked = -1;
  if (fabric_.roce.selective_repeat) {
    for (std::int64_t number = pair.expected; number < pair.next; ++number) {
      if (!pair.early.contains(number)) pair.resends.push(number);
    }
  } else {
    pair.next = pair.acked;
  }
  offer(pair);
}

void WireProtocol::run_next_event() {
  now = events.next_time();
  const PacketEvent event = events.pop();
  const Packet& packet = event.packet;
  switch (event.kind) {
    case Kind::kArrival: packet.way->choices == 0 ? receive(packet) : forward(packet); break;
    case Kind::kAck: take_ack(event); break;
    case Kind::kTimer: check_timer(*packet.pair); break;
    case Kind::kPaced:
      packet.pair->waiting = false;
      offer(*packet.pair);
      break;
    case Kind::kService:
      packet.way->port->service_due = false;
      serve(*packet.way->port);
      break;
    case Kind::kPause:
    case Kind::kResume: set_paused(*packet.way->port, event.kind == Kind::kPause); break;
  }
}

}  // namespace astra
