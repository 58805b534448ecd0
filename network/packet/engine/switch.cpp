#include <utility>

#include "network/packet/engine/packet_engine.h"
#include "system/core/hash.h"

namespace astra {
namespace {

using Kind = PacketEvent::Kind;

enum class Draw : std::uint8_t { kMark, kLoss };

double draw(Draw purpose, const Packet& packet, const Port& port) {
  packet.pair->message->drew_at_random = true;
  return to_fraction(
      hash_of(packet.pair->key, packet.serial + packet.pair->skipped, port.link, purpose));
}

PacketEvent at_port(Port& port, Kind kind) { return {{.way = &port.alone}, kind}; }

}  // namespace

PortSample* WireProtocol::sample(Port& port) const {
  const auto& interval = fabric_.recording.series_interval;
  return interval ? &port.sample(now.count() / interval->count()) : nullptr;
}

/// Spraying deals a flow's packets over its paths in turn. Adaptive routing starts from the same
/// turn, and takes a later one if that would send the packet sooner.
const Way* WireProtocol::choose_way(Packet& packet) const {
  const auto [came_by, ways, choices] = *packet.way;
  if (choices == 1) return ways;
  // Of the packets that came this way, and of those sent one after another, each takes the next.
  const std::uint32_t before = packet.paths_so_far;
  const std::uint64_t turn = hash_of(packet.pair->key, ways->port->from) % choices +
                             packet.serial / before + packet.serial % before;
  if (before * choices <= UINT16_MAX)
    packet.paths_so_far = static_cast<std::uint16_t>(before * choices);
  const Way* best = ways + turn % choices;
  if (fabric_.transport.routing != Routing::kAdaptive) return best;

  const auto backlog = [&](const Way* way) {
    const Port& port = *way->port;
    return std::pair{port.paused,
                     std::max(port.free_at, now) + port.time_to_send(port.queued_bytes)};
  };
  for (std::uint32_t step = 1; step < choices && backlog(best) > std::pair{false, now}; ++step) {
    const Way* other = ways + (turn + step) % choices;
    if (backlog(other) < backlog(best)) best = other;
  }
  return best;
}

void WireProtocol::forward(Packet packet) {
  const Way* way = choose_way(packet);
  Port& port = *way->port;
  if (port.free_at <= now && !port.paused && !port.has_work()) {
    transmit(*way, packet);
  } else {
    enqueue(*way, packet);
  }
}

/// A port may hold α times what is free of the shared pool (Choudhury and Hahne, 1998).
double WireProtocol::pause_threshold(const Port& port) const {
  return fabric_.roce.pfc_alpha * static_cast<double>(port.shared_pool - *port.occupancy);
}

void WireProtocol::enqueue(const Way& way, const Packet& packet) {
  Port& port = *way.port;
  const std::int64_t size = packet.pair->wire_size;
  PacketCounters& counters = packet.pair->message->counters;
  if (port.buffered) {
    // Without PFC the same threshold bounds each queue, by dropping.
    const bool over =
        !fabric_.roce.pfc && static_cast<double>(port.queued_bytes) > pause_threshold(port);
    if (over || *port.occupancy + size > fabric_.roce.buffer.count()) return drop(packet);
    Port& upstream = *packet.way->port;
    *port.occupancy += size;
    upstream.held_bytes += size;
    if (fabric_.roce.pfc && !upstream.pause_asked &&
        static_cast<double>(upstream.held_bytes) > pause_threshold(port)) {
      upstream.pause_asked = true;
      ++counters.pauses;
      ++disturbances;
      events.push(now + upstream.wire.latency, at_port(upstream, Kind::kPause));
    }
  }
  port.queue.push({packet, &way});
  port.queued_bytes += size;
  if (port.buffered) counters.peak_queue = std::max(counters.peak_queue, Bytes(port.queued_bytes));
  if (PortSample* current = sample(port)) current->note_queue(Bytes(port.queued_bytes));
  serve(port);
}

void WireProtocol::serve(Port& port) {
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

void WireProtocol::send_queued(Port& port) {
  if (PortSample* current = sample(port)) current->note_queue(Bytes(port.queued_bytes));
  auto [packet, way] = port.queue.pop();
  const std::int64_t size = packet.pair->wire_size;
  port.queued_bytes -= size;
  if (port.buffered) {
    Port& upstream = *packet.way->port;
    *port.occupancy -= size;
    upstream.held_bytes -= size;
    const double margin = 2 * fabric_.transport.payload.real();
    if (upstream.pause_asked &&
        static_cast<double>(upstream.held_bytes) <= std::max(0.0, pause_threshold(port) - margin)) {
      upstream.pause_asked = false;
      events.push(now + upstream.wire.latency, at_port(upstream, Kind::kResume));
    }
    if (fabric_.roce.ecn && port.queued_bytes > port.ecn.low.count()) mark(port, packet);
  }
  transmit(*way, packet);
}

void WireProtocol::mark(Port& port, Packet& packet) {
  // Even a draw that marks nothing shows that the next one might.
  ++disturbances;
  const Bytes queue(port.queued_bytes);
  const auto& [rate, low, high, probability] = port.ecn;
  if (queue <= high &&
      draw(Draw::kMark, packet, port) >= probability * ((queue - low) / (high - low)))
    return;
  if (!std::exchange(packet.marked, true)) ++packet.pair->message->counters.marked;
  if (PortSample* current = sample(port)) ++current->marked;
}

void WireProtocol::transmit(const Way& way, Packet packet) {
  Port& port = *way.port;
  QueuePair& pair = *packet.pair;
  port.busy_since = now;
  port.free_at = now + port.time_to_send(pair.wire_size);
  port.sent_bytes += pair.wire_size;
  if (PortSample* current = sample(port)) current->sent += Bytes(pair.wire_size);
  if (packet.hops < pair.telemetry_hops) {
    pair.telemetry_of(packet)[packet.hops++] = {
        port.link, in_bytes_per_second(port.wire.rate), now - pair.skipped_time,
        port.sent_bytes - pair.wire_size, port.queued_bytes};
  }
  if (port.lossy && draw(Draw::kLoss, packet, port) < port.loss_at(now)) return drop(packet);
  packet.way = &way;
  events.push_after(now, port.free_at - now + port.wire.latency, {packet, Kind::kArrival});
}

void WireProtocol::set_paused(Port& port, bool paused) {
  port.paused = paused;
  if (paused) {
    port.paused_since = now;
    return;
  }
  if (const auto& interval = fabric_.recording.series_interval) port.record_pause(now, *interval);
  serve(port);
}

}  // namespace astra
