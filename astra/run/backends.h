#pragma once

#include <array>
#include <string_view>

#include "network/analytical/analytical_backend.h"
#include "network/backend/backend_kind.h"
#include "network/flow/flow_backend.h"
#include "network/ns3/ns3_backend.h"
#include "network/packet/packet_backend.h"

namespace astra {

struct Faults;

/// Every backend, the fastest first.
inline constexpr std::array kBackends{kAnalyticalBackend, kFlowBackend, kPacketBackend,
                                      kNs3Backend};

/// Null for an unknown name.
const BackendKind* find_backend(std::string_view name);

/// Throws an InputError for an unknown name.
const BackendKind& backend_kind(std::string_view name);

/// The fastest backend that has a feature, for a message that says which one to use.
const BackendKind& first_backend_that(bool BackendKind::*feature);

/// Throws an InputError that names a backend which can, if `backend` cannot model a fault.
void check_backend_models(const Faults& faults, const BackendKind& backend);

}  // namespace astra
