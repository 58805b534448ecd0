#include "astra/run/backends.h"

#include <fmt/core.h>

#include <algorithm>

#include "network/faults/faults.h"
#include "system/input/text/names.h"

namespace astra {

const BackendKind* find_backend(std::string_view name) {
  for (const BackendKind& backend : kBackends) {
    if (same_name(backend.name, name)) return &backend;
  }
  return nullptr;
}

const BackendKind& backend_kind(std::string_view name) {
  if (const BackendKind* backend = find_backend(name)) return *backend;
  unknown_name("backend", name, names_in(kBackends), {});
}

const BackendKind& first_backend_that(bool BackendKind::*feature) {
  return *std::ranges::find(kBackends, true, feature);
}

void check_backend_models(const Faults& faults, const BackendKind& backend) {
  for (const FabricFault& fault : faults.fabric) {
    const bool is_loss = fault.impairment.ailment == LinkFaultKind::kLossy;
    const auto support = is_loss ? &BackendKind::loss_faults : &BackendKind::link_faults;
    const auto needed = fault.impairment.lasts() ? FaultSupport::kWholeRun : FaultSupport::kTimed;
    if (backend.*support >= needed) continue;

    std::string_view lack = "a link that changes during the run";
    if (backend.*support == FaultSupport::kNone) {
      lack = backend.link_faults == FaultSupport::kNone ? "single links" : "lost packets";
    }
    const BackendKind& able = *std::ranges::find(kBackends, FaultSupport::kTimed, support);
    fault.selection.refuse(fmt::format("the {} backend cannot model {}; use --backend {}",
                                       backend.name, lack, able.name));
  }
}

}  // namespace astra
