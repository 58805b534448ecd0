#include "network/topology/link_condition.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "network/topology/topology.h"

namespace astra {
namespace {

/// The outage that holds at `time`, or else the next one. Past the last, it is one that has ended.
TimeSpan outage_near(const Impairment& impairment, Time time) {
  const TimeSpan& span = impairment.spell;
  if (impairment.ailment != LinkFaultKind::kFlapping || time >= span.until) return span;
  Time from = std::max(time, span.from);
  from -= Time((from - span.from).count() % impairment.period.count());
  if (time >= from + impairment.outage) from += impairment.period;
  return {std::min(from, span.until), std::min(from + impairment.outage, span.until)};
}

Time rerouted_at(const TimeSpan& outage, Time delay) {
  return outage.from.is_zero() ? Time() : outage.from + delay;
}

Topology with_graph(Topology topology, Graph graph) {
  topology.clos.reset();
  topology.given_graph = std::make_shared<const Graph>(std::move(graph));
  return topology;
}

void apply_condition(const FabricCondition& condition, Graph& graph) {
  for (const auto& [index, now] : condition) {
    Link& link = graph.links[index];
    link.wire.rate = std::max(link.wire.rate.scaled(now.rate_share), Rate(1));
    link.state = std::max(link.state, now.state);
  }
}

}  // namespace

FabricCondition LinkFaults::condition_at(Time time) const {
  FabricCondition condition;
  for (const auto& [impairment, links] : faults) {
    const TimeSpan span = outage_near(impairment, time);
    if (impairment.ailment == LinkFaultKind::kLossy || !span.holds(time)) continue;
    LinkState state = LinkState::kUp;
    if (impairment.ailment != LinkFaultKind::kDegraded) {
      state = time < rerouted_at(span, reroute_delay) ? LinkState::kSilent : LinkState::kDown;
    }
    for (const int link : links) {
      condition[link].rate_share *= impairment.rate_share;
      condition[link].state = std::max(condition[link].state, state);
    }
  }
  return condition;
}

Time LinkFaults::next_change(Time time) const {
  Time next = kForever;
  for (const LinkFault& fault : faults) {
    const TimeSpan span = outage_near(fault.trouble, time);
    next = std::min(next, span.next_change(time));
    const Time rerouted = rerouted_at(span, reroute_delay);
    if (span.holds(time) && rerouted > time) next = std::min(next, rerouted);
  }
  return next;
}

Topology in_condition(const Topology& topology, const FabricCondition& condition) {
  Graph graph = *topology.graph();
  apply_condition(condition, graph);
  return with_graph(topology, std::move(graph));
}

Topology with_faults(const Topology& topology, LinkFaults faults) {
  if (faults.faults.empty()) return topology;
  Graph graph = *topology.graph();
  LinkFaults lasting;
  bool on_nvlink = false;
  for (const LinkFault& fault : faults.faults) {
    if (fault.trouble.lasts()) lasting.faults.push_back(fault);
    for (const int index : fault.links) {
      Link& link = graph.links.at(index);
      on_nvlink = on_nvlink || graph.is_nvlink(link);
      if (fault.trouble.lasts()) link.error_rate = std::max(link.error_rate, fault.trouble.loss);
    }
  }
  apply_condition(lasting.condition_at(Time()), graph);
  std::erase_if(faults.faults, [](const LinkFault& fault) { return fault.trouble.lasts(); });

  Topology faulty = with_graph(topology, std::move(graph));
  faulty.changes = std::move(faults);
  if (on_nvlink) faulty.shape.uniform_nvlink = false;
  return faulty;
}

}  // namespace astra
