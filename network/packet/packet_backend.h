#pragma once

#include <memory>

#include "network/backend/backend_kind.h"

namespace astra {

/// Runs plans as RoCE packets: queue pairs with pacing, windows and congestion control, over
/// shared-buffer switches with PFC and ECN, and over NVSwitches.
std::unique_ptr<NetworkBackend> make_packet_backend(const BackendContext& context);

inline constexpr BackendKind kPacketBackend{.name = "packet",
                                            .make = make_packet_backend,
                                            .moves_packets = true,
                                            .runs_congestion_control = true,
                                            .records_traffic = true,
                                            .link_faults = FaultSupport::kWholeRun,
                                            .loss_faults = FaultSupport::kTimed};

}  // namespace astra
