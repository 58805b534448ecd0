#include "astra/run/links.h"

#include <stdexcept>

#include "astra/run/backends.h"
#include "network/faults/apply_faults.h"

namespace astra {

LinkUsage link_usage_of(const Result& result, const Topology& topology, const Settings& settings) {
  if (result.record == nullptr) throw std::invalid_argument("link loads need a watched run");
  if (settings.faults) {
    const JobPlacement job{"", result.record->placement, result.ranks};
    const Faults faults = resolve_gpus(*settings.faults, {job}, topology.shape, settings.seed);
    Settings rest = settings;
    rest.faults = nullptr;
    return link_usage_of(result, with_fabric_faults(topology, faults, settings.seed), rest);
  }
  const BackendKind& backend = backend_kind(settings.backend);
  const Routing routing = backend.routing(topology.transport.routing);
  Notes told_already;
  Planner planner(topology.shape, library_of(topology, settings), told_already);
  return {
      {*result.record, result.total, topology, routing, settings.seed, backend.models_contention},
      planner};
}

}  // namespace astra
