#pragma once

#include <memory>

#include "network/backend/backend_context.h"
#include "system/runtime/network_backend.h"

namespace astra {

/// Whether simai was built with ns-3, and its helper program is there.
bool ns3_available();

/// Runs plans as packets on stock ns-3, in a helper process. Throws an InputError without one.
std::unique_ptr<NetworkBackend> make_ns3_backend(const BackendContext& context);

}  // namespace astra
