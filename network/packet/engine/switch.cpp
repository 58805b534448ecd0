#include <algorithm>
#include <utility>

#include "network/packet/engine/packet_engine.h"
#include "network/packet/switch/forwarding.h"
#include "system/core/hash.h"

namespace astra {
namespace {

using Kind = PacketEvent::Kind;

enum class RandomChoice : std::uint8_t { kMark, kLoss };

double random_fraction(RandomChoice purpose, const Packet& packet, const Port& port) {
  packet.pair->message->drew_at_random = true;
  return to_fraction(hash_of(packet.pair->route.key, packet.serial + packet.pair->skipped.packets,
                             port.link, purpose));
}

PacketEvent at_port(Port& port, Kind kind) { return {{.hop = &port.event_hop}, kind}; }

}  // namespace

PortSample* PacketEngine::sample(Port& port) const {
  const auto& interval = fabric_.recording.series_interval;
  return interval ? &port.sample(now.count() / interval->count()) : nullptr;
}

void PacketEngine::forward(Packet packet) {
  const bool adaptive = fabric_.transport.routing == Routing::kAdaptive;
  const PortHop* hop = choose_next_hop(packet, packet.pair->route.key, adaptive, now);
  Port& port = *hop->port;
  if (port.free_at <= now && !port.paused && !port.has_work()) {
    transmit(*hop, packet);
  } else {
    enqueue(*hop, packet);
  }
}

void PacketEngine::enqueue(const PortHop& hop, const Packet& packet) {
  Port& port = *hop.port;
  const std::int64_t size = packet.pair->wire_size;
  PacketCounters& counters = packet.pair->message->counters;
  if (port.buffered) {
    if (!has_room(port, size, fabric_.roce)) return drop(packet);
    Port& upstream = *packet.hop->port;
    *port.occupancy += size;
    upstream.held_bytes += size;
    if (must_pause(upstream, port, fabric_.roce)) {
      upstream.pause_asked = true;
      ++counters.pauses;
      ++congestion_signals;
      events.push(now + upstream.wire.latency, at_port(upstream, Kind::kPause));
    }
  }
  port.queue.push({packet, &hop});
  port.queued_bytes += size;
  if (port.buffered) counters.peak_queue = std::max(counters.peak_queue, Bytes(port.queued_bytes));
  if (PortSample* current = sample(port)) current->note_queue(Bytes(port.queued_bytes));
  serve(port);
}

void PacketEngine::serve(Port& port) {
  while (!port.service_due && !port.paused && port.has_work()) {
    if (port.free_at > now) {
      port.service_due = true;
      if (port.busy_since == now) {
        events.push_after(now, port.free_at - now, at_port(port, Kind::kService));
      } else {
        events.push(port.free_at, at_port(port, Kind::kService));
      }
      return;
    }
    // A GPU that relays takes its own packets and the others' in turn.
    port.senders_turn = port.queue.empty() || (!port.senders.empty() && !port.senders_turn);
    port.senders_turn ? send_from(*port.senders.pop()) : send_queued(port);
  }
}

void PacketEngine::send_queued(Port& port) {
  if (PortSample* current = sample(port)) current->note_queue(Bytes(port.queued_bytes));
  auto [packet, hop] = port.queue.pop();
  const std::int64_t size = packet.pair->wire_size;
  port.queued_bytes -= size;
  if (port.buffered) {
    Port& upstream = *packet.hop->port;
    *port.occupancy -= size;
    upstream.held_bytes -= size;
    if (may_resume(upstream, port, fabric_.roce, fabric_.transport.payload)) {
      upstream.pause_asked = false;
      events.push(now + upstream.wire.latency, at_port(upstream, Kind::kResume));
    }
    if (fabric_.roce.ecn && port.queued_bytes > port.ecn.low.count()) mark(port, packet);
  }
  transmit(*hop, packet);
}

void PacketEngine::mark(Port& port, Packet& packet) {
  // Even a draw that marks nothing shows that the next one might.
  ++congestion_signals;
  const Bytes queue(port.queued_bytes);
  const auto& [rate, low, high, probability] = port.ecn;
  if (queue <= high && random_fraction(RandomChoice::kMark, packet, port) >=
                           probability * ((queue - low) / (high - low)))
    return;
  if (!std::exchange(packet.marked, true)) ++packet.pair->message->counters.marked;
  if (PortSample* current = sample(port)) ++current->marked;
}

void PacketEngine::transmit(const PortHop& hop, Packet packet) {
  Port& port = *hop.port;
  QueuePair& pair = *packet.pair;
  port.busy_since = now;
  port.free_at = now + port.time_to_send(pair.wire_size);
  port.sent_bytes += pair.wire_size;
  if (PortSample* current = sample(port)) current->sent += Bytes(pair.wire_size);
  if (packet.hops < pair.telemetry_hops) {
    pair.telemetry_of(packet)[packet.hops++] = {
        port.link, in_bytes_per_second(port.wire.rate), now - pair.skipped.time,
        port.sent_bytes - pair.wire_size, port.queued_bytes};
  }
  if (port.lossy && random_fraction(RandomChoice::kLoss, packet, port) < port.loss_at(now))
    return drop(packet);
  packet.hop = &hop;
  events.push_after(now, port.free_at - now + port.wire.latency, {packet, Kind::kArrival});
}

void PacketEngine::set_paused(Port& port, bool paused) {
  port.paused = paused;
  if (paused) {
    port.paused_since = now;
    return;
  }
  if (const auto& interval = fabric_.recording.series_interval) port.record_pause(now, *interval);
  serve(port);
}

}  // namespace astra
