#include "network/flow/fault_injector.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "system/core/hash.h"

namespace astra {
namespace {

std::uint64_t digest_of(const Footprint& footprint) {
  std::uint64_t digest = 0;
  for (const PhaseLoad& phase : footprint) {
    for (const ChannelLoad& channel : phase.channels) {
      for (const auto& [link, seconds_per_byte] : channel.links) {
        digest = hash_of(digest, link, std::bit_cast<std::uint64_t>(seconds_per_byte));
      }
    }
  }
  return digest;
}

Footprint stalled(Footprint footprint) {
  for (PhaseLoad& phase : footprint) {
    for (ChannelLoad& channel : phase.channels) {
      channel.links[0].seconds_per_byte = std::numeric_limits<double>::infinity();
    }
  }
  return footprint;
}

}  // namespace

void FaultPlayer::follow(const Wave& wave, int group, const Footprint& footprint) {
  followed_.push_back({wave, group, digest_of(footprint)});
}

Footprint FaultPlayer::trace(FootprintTracer& tracer, TransferId id) const {
  const Followed& one = followed_[id];
  return tracer.trace(*one.wave.pattern, one.wave.groups[one.group], one.wave.stream);
}

const FaultPlayer::Detours& FaultPlayer::detours_in(const FabricCondition& condition) {
  const auto [entry, is_new] = detours_.try_emplace(condition);
  Detours& detours = entry->second;
  if (!is_new) return detours;
  const Topology& topology = context_.topology;
  FootprintTracer tracer(in_condition(topology, condition), topology.transport.routing,
                         context_.seed);
  for (TransferId id = 0; id < followed_.size(); ++id) {
    try {
      Footprint footprint = trace(tracer, id);
      if (digest_of(footprint) != followed_[id].digest) detours[id] = {std::move(footprint), true};
    } catch (const NoPath&) {
      detours[id] = {stalled(trace(tracer_, id)), false};
    }
  }
  return detours;
}

void FaultPlayer::take(const Detours& detours) {
  if (&detours == current_) return;
  for (const auto& [id, detour] : *std::exchange(current_, &detours)) {
    if (detours.contains(id)) continue;
    network_.reroute(id, trace(tracer_, id));
    pathless_since_.erase(id);
  }
  for (const auto& [id, detour] : detours) {
    network_.reroute(id, detour.footprint);
    if (detour.has_path) {
      pathless_since_.erase(id);
    } else {
      pathless_since_.try_emplace(id, context_.queue.now());
    }
  }
}

void FaultPlayer::wake() {
  if (std::exchange(awake_, true)) return;
  const LinkFaults& changes = context_.topology.changes;
  const Time now = context_.queue.now();
  take(detours_in(changes.condition_at(now)));
  Time next = changes.next_change(now);
  for (const auto& [id, since] : pathless_since_) {
    const Time deadline = since + changes.timeout;
    if (now >= deadline && network_.is_running(id)) throw LostPath(since);
    next = std::min(next, now < deadline ? deadline : now + changes.timeout);
  }
  if (next != kForever) context_.queue.schedule(next, on_change_, 0);
}

void FaultPlayer::on_change(std::uint64_t /*unused*/) {
  awake_ = false;
  if (!network_.is_idle()) wake();
}

}  // namespace astra
