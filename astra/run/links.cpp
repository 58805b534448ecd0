#include "astra/run/links.h"

#include <stdexcept>

#include "network/faults/damage.h"

namespace astra {

LinkUsage link_usage_of(const Result& result, const Topology& topology, const Settings& settings) {
  if (result.record == nullptr) throw std::invalid_argument("link loads need a watched run");
  if (settings.faults) {
    const Tenant tenant{"", result.record->placement, result.ranks};
    const Faults faults = pinned(*settings.faults, {tenant}, topology.shape, settings.seed);
    Settings rest = settings;
    rest.faults = nullptr;
    return link_usage_of(result, damaged(topology, faults, settings.seed), rest);
  }
  // The analytical backend sprays, whatever the topology's routing.
  const bool contended = !same_name(settings.backend, "analytical");
  const Routing routing = contended ? topology.transport.routing : Routing::kSpray;
  Notes told_already;
  Planner planner(topology.shape, library_of(topology, settings), told_already);
  return {{*result.record, result.total, topology, routing, settings.seed, contended}, planner};
}

}  // namespace astra
