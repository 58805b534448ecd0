#pragma once

#include <memory>

#include "network/backend/backend_kind.h"

namespace astra {

/// Whether simai was built with ns-3, and its helper program is there.
bool ns3_available();

/// Runs plans as packets on stock ns-3, in a helper process. Throws an InputError without one.
std::unique_ptr<NetworkBackend> make_ns3_backend(const BackendContext& context);

inline constexpr BackendKind kNs3Backend{.name = "ns3",
                                         .make = make_ns3_backend,
                                         .moves_packets = true,
                                         .takes_ns3_attributes = true,
                                         .link_faults = FaultSupport::kWholeRun,
                                         .loss_faults = FaultSupport::kWholeRun};

}  // namespace astra
