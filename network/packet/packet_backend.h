#pragma once

#include <memory>

#include "network/backend/backend_context.h"
#include "system/runtime/network_backend.h"

namespace astra {

/// Runs plans as RoCE packets: queue pairs with pacing, windows and congestion control, over
/// shared-buffer switches with PFC and ECN, and over NVSwitches.
std::unique_ptr<NetworkBackend> make_packet_backend(const BackendContext& context);

}  // namespace astra
