#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "network/packet/engine/packet_engine.h"

namespace astra {
namespace {

using Kind = PacketEvent::Kind;

/// A flow that times out this often in a row has no working path.
constexpr int kMostTimeouts = 100;

}  // namespace

void PacketEngine::begin(QueuePair& pair) {
  if (pair.pacer.control->rate() < in_bytes_per_second(pair.first_port().wire.rate)) {
    follow_control(pair);
    pair.pacer.next_send = now;
  }
  offer(pair);
}

void PacketEngine::offer(QueuePair& pair) {
  if (pair.sender.waiting || !pair.may_send()) return;
  pair.sender.waiting = true;
  Port& port = pair.first_port();
  if (pair.pacer.next_send > std::max(now, port.free_at)) {
    events.push(pair.pacer.next_send, {{&pair}, Kind::kPaced});
    return;
  }
  port.senders.push(&pair);
  serve(port);
}

void PacketEngine::advance(Gate& gate) {
  if (!gate.update()) return;
  for (QueuePair* waiter : gate.waiters) offer(*waiter);
}

void PacketEngine::send_from(QueuePair& pair) {
  QueuePair::Sender& sender = pair.sender;
  sender.waiting = false;
  if (!pair.may_send()) return;
  const std::int64_t number = sender.resends.empty() ? sender.next++ : sender.resends.pop();
  PacketCounters& counters = pair.message->counters;
  ++counters.simulated;
  counters.resent += number < sender.fresh ? 1 : 0;
  sender.fresh = std::max(sender.fresh, number + 1);
  // The time-out runs from when there was last nothing to wait for.
  if (number == sender.acked) pair.timer.last_progress = now;
  pair.pacer.last_sent = now;
  pair.pacer.next_send = now + pair.pacer.gap;
  ++pair.in_network;
  transmit(*pair.route.first_hop, {.pair = &pair,
                                   .sent = now - pair.skipped.time,
                                   .number = number,
                                   .serial = sender.serial++});
  offer(pair);
}

void PacketEngine::receive(Packet packet) {
  QueuePair& pair = *packet.pair;
  QueuePair::Receiver& receiver = pair.receiver;
  PacketCounters& counters = pair.message->counters;
  const std::int64_t expected_before = receiver.expected;
  if (receiver.accept(packet.number, fabric_.roce.selective_repeat))
    counters.delivered += Bytes(pair.payload);

  // On a single path, a gap can only be a loss.
  const bool gap = packet.number > receiver.expected || !receiver.early.empty();
  const bool nack =
      gap && fabric_.transport.routing == Routing::kEcmp && receiver.nacked != receiver.expected;
  if (nack) receiver.nacked = receiver.expected;
  const bool cnp =
      packet.marked &&
      (!receiver.last_cnp || now - *receiver.last_cnp >= fabric_.roce.congestion.cnp_interval);
  if (cnp) {
    receiver.last_cnp = now;
    ++counters.cnps;
  }
  packet.number = receiver.expected;
  events.push_after(now, pair.route.ack_delay, {packet, Kind::kAck, nack, cnp});

  if (pair.gates.opens != nullptr && receiver.expected > expected_before)
    advance(*pair.gates.opens);
  leave_network(pair);
}

void PacketEngine::leave_network(QueuePair& pair) {
  if (--pair.in_network > 0 || pair.receiver.expected < pair.total()) return;
  pair.finished = now + pair.route.ack_delay;
  pair.message->end = std::max(pair.message->end, *pair.finished);
  --pair.message->unfinished;
}

void PacketEngine::take_ack(const PacketEvent& ack) {
  const Packet& packet = ack.packet;
  QueuePair& pair = *packet.pair;
  QueuePair::Sender& sender = pair.sender;
  if (packet.number > sender.acked) {
    sender.acked = packet.number;
    sender.next = std::max(sender.next, sender.acked);
    pair.timer.last_progress = now;
    pair.timer.timeouts = 0;
  }
  if (ack.nack && fabric_.roce.selective_repeat) sender.resends.push(packet.number);
  if (ack.nack && !fabric_.roce.selective_repeat) sender.next = sender.acked;

  const double rate = pair.pacer.control->rate();
  std::span<const Telemetry> hops;
  if (pair.telemetry_hops > 0) hops = {pair.telemetry_of(packet), packet.hops};
  pair.pacer.control->on_ack({now, now - pair.skipped.time - packet.sent, sender.acked, sender.next,
                              packet.marked, ack.cnp, hops});
  if (pair.pacer.control->rate() != rate) follow_control(pair);
  offer(pair);
}

void PacketEngine::follow_control(QueuePair& pair) const {
  QueuePair::Pacer& pacer = pair.pacer;
  const double rate = pacer.control->rate();
  const double share = rate / in_bytes_per_second(pair.first_port().wire.rate);
  pacer.gap = share < 1 ? seconds(static_cast<double>(pair.wire_size) / rate) : Time();
  pacer.next_send = pacer.last_sent + pacer.gap;
  if (fabric_.roce.window_follows_rate || pair.telemetry_hops > 0) {
    // The spare packet stays, or rounding down to whole packets would hold a flow under its rate.
    const auto spare = static_cast<double>(pair.wire_size);
    pacer.window = (pacer.full_window - spare) * share + spare;
  }
}

/// A real timer runs all the time. This one starts at a drop, since without one it never fires.
void PacketEngine::drop(const Packet& packet) {
  QueuePair& pair = *packet.pair;
  ++pair.message->counters.dropped;
  ++congestion_signals;
  if (!std::exchange(pair.timer.is_set, true)) {
    events.push(std::max(now, pair.timer.last_progress + fabric_.roce.timeout),
                {{&pair}, Kind::kTimer});
  }
  leave_network(pair);
}

void PacketEngine::check_timer(QueuePair& pair) {
  QueuePair::RetransmitTimer& timer = pair.timer;
  const Time due = timer.last_progress + fabric_.roce.timeout;
  timer.is_set = pair.receiver.expected < pair.sender.fresh && due > now;
  if (timer.is_set) events.push(due, {{&pair}, Kind::kTimer});
  if (timer.is_set || pair.receiver.expected == pair.sender.fresh) return;

  ++pair.message->counters.timeouts;
  if (++timer.timeouts > kMostTimeouts) {
    throw RunError(
        fmt::format("the run cannot finish: the flow from GPU {} to GPU {} timed out {} times "
                    "in a row; lower its links' error rate",
                    pair.flow->source, pair.flow->destination, kMostTimeouts));
  }
  timer.last_progress = now;
  pair.receiver.nacked = -1;
  if (fabric_.roce.selective_repeat) {
    for (std::int64_t number = pair.receiver.expected; number < pair.sender.next; ++number) {
      if (!pair.receiver.early.contains(number)) pair.sender.resends.push(number);
    }
  } else {
    pair.sender.next = pair.sender.acked;
  }
  offer(pair);
}

void PacketEngine::run_next_event() {
  now = events.next_time();
  const PacketEvent event = events.pop();
  const Packet& packet = event.packet;
  switch (event.kind) {
    case Kind::kArrival: packet.hop->choices == 0 ? receive(packet) : forward(packet); break;
    case Kind::kAck: take_ack(event); break;
    case Kind::kTimer: check_timer(*packet.pair); break;
    case Kind::kPaced:
      packet.pair->sender.waiting = false;
      offer(*packet.pair);
      break;
    case Kind::kService:
      packet.hop->port->service_due = false;
      serve(*packet.hop->port);
      break;
    case Kind::kPause:
    case Kind::kResume: set_paused(*packet.hop->port, event.kind == Kind::kPause); break;
  }
}

}  // namespace astra
