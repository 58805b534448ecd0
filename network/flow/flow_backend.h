#pragma once

#include <memory>

#include "network/backend/backend_context.h"
#include "system/runtime/network_backend.h"

namespace astra {

/// Runs each channel of a plan as a flow on its real routes, at a max-min fair rate. All that is
/// in flight contends: other groups, other streams, pipeline messages and other jobs.
std::unique_ptr<NetworkBackend> make_flow_backend(const BackendContext& context);

}  // namespace astra
