#pragma once

#include "network/backend/backend_context.h"

namespace astra::cosim {

/// Says what stands in for RDMA, and warns of each setting that the ns3 backend does not model.
void add_model_notes(const BackendContext& context);

}  // namespace astra::cosim
