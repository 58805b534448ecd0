#include "network/ns3/helper/traffic.h"

#include <ns3/simulator.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace astra::cosim {
namespace {

ns3::Time until(std::int64_t time) { return ns3::PicoSeconds(time) - ns3::Simulator::Now(); }

}  // namespace

void Traffic::add_flow(const FlowSpec& flow, const Paths& paths) {
  auto& phases = patterns_[flow.pattern];
  if (flow.phase >= phases.size()) phases.resize(flow.phase + 1);
  phases[flow.phase].push_back({flow, Route(paths, routes_++, fabric_)});
}

void Traffic::start(const Start& start) {
  Run& run = runs_[start.run];
  run.start = start;
  ns3::Simulator::Schedule(until(start.time), [this, &run] { begin_phase(run); });
}

std::vector<std::uint64_t> Traffic::advance(std::int64_t limit) {
  ns3::EventId stop;
  if (limit != kNever) {
    stop = ns3::Simulator::Schedule(until(limit), [this] {
      if (ended_.empty()) ns3::Simulator::Stop();  // Otherwise a stop is already due.
    });
  }
  ns3::Simulator::Run();
  ns3::Simulator::Remove(stop);
  if (limit == kNever && ended_.empty()) {
    throw std::runtime_error("the flows of a collective wait for each other");
  }
  return std::exchange(ended_, {});
}

void Traffic::begin_phase(Run& run) {
  auto& phases = patterns_[run.start.pattern];
  while (run.phase < phases.size() && phases[run.phase].empty()) ++run.phase;
  if (run.phase == phases.size()) {
    // The stop comes after the other events of this time, which may end more runs.
    if (ended_.empty()) ns3::Simulator::Stop(ns3::Time(0));
    ended_.push_back(run.start.run);
    runs_.erase(ended_.back());
    return;
  }
  for (Flow& flow : phases[run.phase]) {
    const std::uint64_t id = next_queue_pair_++;
    const std::int64_t bytes = std::llround(flow.spec.share * static_cast<double>(run.start.size));
    auto queue_pair = std::make_unique<QueuePair>(id, flow.spec, flow.route, bytes, context_);
    // Flows that need no gate share one that nothing has to open.
    run.gates[flow.spec.needs].waiters.push_back(queue_pair.get());
    Gate* opens = flow.spec.opens < 0 ? nullptr : &run.gates[flow.spec.opens];
    if (opens != nullptr) opens->openers.push_back(queue_pair.get());
    transfers_.emplace(id, Transfer{std::move(queue_pair), &run, opens});
    run.queue_pairs.push_back(id);
  }
  run.incomplete = run.queue_pairs.size();
  for (auto& [number, gate] : run.gates) gate.update();
}

void Traffic::end_phase(Run& run) {
  for (const std::uint64_t id : run.queue_pairs) transfers_.erase(id);
  run.queue_pairs.clear();
  run.gates.clear();
  ++run.phase;
  begin_phase(run);
}

void Traffic::Gate::update() {
  double least = 1;
  for (const QueuePair* opener : openers) {
    least = std::min(least, opener->delivered());
    if (least <= open) return;
  }
  open = least;
  for (QueuePair* waiter : waiters) waiter->allow(open);
}

PacketPtr Traffic::next_packet(std::uint64_t queue_pair) {
  const auto found = transfers_.find(queue_pair);
  return found == transfers_.end() ? nullptr : found->second.queue_pair->next_packet();
}

void Traffic::arrive(const ns3::Packet& packet) {
  const Label label = label_of(packet);
  const auto found = transfers_.find(label.queue_pair);
  if (found == transfers_.end()) return;
  const Transfer& transfer = found->second;
  if (!transfer.queue_pair->arrive(packet, label)) return;
  if (transfer.opens != nullptr) transfer.opens->update();
  if (transfer.queue_pair->is_complete() && --transfer.run->incomplete == 0) {
    end_phase(*transfer.run);
  }
}

}  // namespace astra::cosim
