#pragma once

#include <memory>

#include "network/backend/backend_kind.h"

namespace astra {

class CollectiveTimes;

/// Times an operation at latency + bytes / bandwidth of its busiest link.
///
/// All of a stage's groups are taken to run it at once, with sprayed routes, and each is charged
/// the time of the slowest. So shared NICs and oversubscription count, but hash collisions and
/// other operations do not.
std::unique_ptr<NetworkBackend> make_analytical_backend(const BackendContext& context);

/// The same, with times that outlive it.
std::unique_ptr<NetworkBackend> analytical_backend_on(CollectiveTimes& times, EventQueue& queue);

inline constexpr BackendKind kAnalyticalBackend{.name = "analytical",
                                                .make = make_analytical_backend,
                                                .models_contention = false,
                                                .always_sprays = true,
                                                .caches_collective_times = true,
                                                .most_traced_gpus = 1 << 14};

}  // namespace astra
