#include "network/packet/shortcuts/steady_state.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

namespace astra {
namespace {

/// Rates this close, relatively, count as equal. A jump can be wrong by as much.
constexpr double kTolerance = 0.004;
/// A flow must send this many packets in a window for its rate to count as measured.
constexpr std::int64_t kFewestPackets = 8;
/// No jump is longer than this many times what has been seen to be steady.
constexpr double kBoldness = 64;
/// A window that kept growing would outlast every steady spell.
constexpr int kMostDoublings = 6;
/// A jump leaves each flow this many packets to send.
constexpr std::int64_t kTail = 2;

template <class Visit>
void for_each_port(const SteadyState::Messages& messages, const Visit& visit) {
  std::unordered_set<const Port*> seen;
  for (const Message* message : messages) {
    for (Port* port : message->circuit->ports) {
      if (messages.size() == 1 || seen.insert(port).second) visit(*port);
    }
  }
}

/// Ticks until `pair` catches up with the slowest of those that feed its gate.
double time_to_gate(const QueuePair& pair) {
  double ticks = INFINITY;
  if (pair.needs == nullptr) return ticks;
  const auto packets = static_cast<double>(pair.packets);
  for (const QueuePair* feeder : pair.needs->feeders) {
    const double closing =
        pair.meter.rate - feeder->meter.rate * packets / static_cast<double>(feeder->packets);
    if (feeder->finished || closing <= 2 * kTolerance * pair.meter.rate) continue;
    const auto slack =
        static_cast<double>(pair.allowed_by(feeder->delivered()) - pair.skipped - pair.next);
    ticks = std::min(ticks, slack / closing);
  }
  return ticks;
}

/// Credits each flow its rate over `span`, but never more than its gate will then allow.
void credit(Message& message, Time span) {
  std::vector<std::int64_t> credits;
  for (QueuePair& pair : message.pairs) {
    const std::int64_t most = std::max<std::int64_t>(0, pair.total() - pair.next - 1);
    pair.skipped += credits.emplace_back(
        std::min<std::int64_t>(most, std::llround(pair.meter.rate * span.real())));
  }
  for (bool trimmed = true; std::exchange(trimmed, false);) {
    for (Gate& gate : message.gates) {
      double progress = 1;
      for (const QueuePair* feeder : gate.feeders)
        progress = std::min(progress, feeder->delivered());
      for (QueuePair* pair : gate.waiters) {
        std::int64_t& given = credits[pair - message.pairs.data()];
        const std::int64_t excess =
            std::min(given, pair->skipped + pair->next - pair->allowed_by(progress));
        if (excess <= 0) continue;
        given -= excess;
        pair->skipped -= excess;
        trimmed = true;
      }
    }
  }
  for (std::size_t i = 0; i < credits.size(); ++i) {
    message.counters.skipped += credits[i];
    message.counters.delivered += Bytes(message.pairs[i].payload) * credits[i];
  }
}

}  // namespace

void SteadyState::restart(const Messages& messages, Time now) {
  *this = {};
  for (Message* message : messages) {
    if (message->circuit->lossy) return;
    for (QueuePair& pair : message->pairs) {
      if (pair.finished) continue;
      const Time burst = pair.first_port().time_to_send(pair.wire_size) * (3 * kFewestPackets);
      window_ = std::max({window_, (pair.one_way + pair.ack_delay) * 2, burst});
      pair.meter = {.sent = pair.next, .last_sent = now, .rate = -1};
    }
  }
  if (!window_.is_zero()) next_sample_ = now + window_;
}

bool SteadyState::sample_ports(const Messages& messages, const Fabric& fabric) const {
  const std::int64_t noise = kFewestPackets * fabric.transport.payload.count();
  bool steady = true;
  for_each_port(messages, [&](Port& port) {
    const std::int64_t growth =
        port.queued_bytes - std::exchange(port.sampled_queue, port.queued_bytes);
    const std::int64_t sent = port.sent_bytes - std::exchange(port.sampled_sent, port.sent_bytes);
    port.sampled_rate =
        std::min(static_cast<double>(sent) / window_.real(), 1 / port.ticks_per_byte);
    // With no window to bound it, even a queue that grows too slowly to see will overflow.
    const bool unbounded = !fabric.roce.window && port.buffered && port.queued_bytes > 0;
    if (port.paused || port.pause_asked || unbounded ||
        std::abs(growth) > noise + port.queued_bytes / 8)
      steady = false;
  });
  return steady;
}

/// Returns for how many ticks the flow will keep its rate.
double SteadyState::sample_pair(QueuePair& pair, Time now) const {
  const QueuePair::Meter before = pair.meter;
  const std::int64_t sent = pair.next - before.sent;
  // From packet to packet, so that the window's edges add no error.
  const double rate = sent > 0 ? static_cast<double>(sent) /
                                     std::max(1.0, (pair.last_sent - before.last_sent).real())
                               : 0;
  pair.meter = {pair.next, sent > 0 ? pair.last_sent : now, pair.finished ? 0 : rate,
                pair.control->rate(), pair.needs != nullptr ? pair.needs->progress : 1};
  if (pair.finished) return sent == 0 ? INFINITY : 0;
  if (sent == 0) {
    const bool held_by_gate =
        pair.in_network == 0 && pair.next < pair.total() && pair.next >= pair.allowed();
    return held_by_gate && pair.meter.gate_progress == before.gate_progress ? INFINITY : 0;
  }
  if (sent < kFewestPackets || pair.timer_set || std::abs(rate - before.rate) > kTolerance * rate)
    return 0;

  double ticks = static_cast<double>(pair.total() - pair.next - kTail) / rate;
  if (const auto change = pair.control->next_change(kTolerance))
    ticks = std::min(ticks, (*change - now).real());
  const double drift = std::abs(pair.meter.control_rate / before.control_rate - 1);
  return drift > 0 ? std::min(ticks, window_.real() * kTolerance / drift) : ticks;
}

Time SteadyState::sample(const Messages& messages, const WireProtocol& wire, const Fabric& fabric) {
  const bool calm = std::exchange(disturbances_, wire.disturbances) == wire.disturbances;
  double ticks =
      sample_ports(messages, fabric) && calm ? kBoldness * (steady_for_ + window_ * 2).real() : 0;
  for (Message* message : messages) {
    for (QueuePair& pair : message->pairs) ticks = std::min(ticks, sample_pair(pair, wire.now));
  }
  for (const Message* message : messages) {
    for (const QueuePair& pair : message->pairs)
      ticks = ticks > 0 ? std::min(ticks, time_to_gate(pair)) : 0;
  }
  const bool worth_it = ticks > window_.real();
  if (!worth_it) {
    steady_for_ = {};
    // A longer window averages out what a short one sees as change.
    if (++failures_ % 3 == 0 && failures_ <= 3 * kMostDoublings) window_ = window_ * 2;
  }
  next_sample_ = wire.now + window_;
  return worth_it ? Time::nearest(ticks) : Time();
}

void SteadyState::jump(const Messages& messages, WireProtocol& wire, Time span,
                       const Fabric& fabric) {
  for_each_port(messages, [&](Port& port) {
    port.free_at += span;
    if (const auto& interval = fabric.recording.series_interval)
      port.record_steady(wire.now, wire.now + span, *interval);
  });
  wire.now += span;
  wire.events.postpone_all(span);
  for (Message* message : messages) {
    credit(*message, span);
    for (QueuePair& pair : message->pairs) {
      for (Time* time : {&pair.skipped_time, &pair.last_sent, &pair.next_send, &pair.last_progress,
                         &pair.meter.last_sent}) {
        *time += span;
      }
    }
  }
  for (Message* message : messages) {
    for (Gate& gate : message->gates) wire.advance(gate);
  }
  steady_for_ += span + window_;
  next_sample_ = wire.now + window_;
}

}  // namespace astra
