#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "network/backend/backend_context.h"
#include "network/flow/fluid_network.h"
#include "network/flow/symmetry.h"

namespace astra {

/// A transfer has had no path since `time`, for as long as a job will wait.
class LostPath : public NoPath {
 public:
  explicit LostPath(Time since) : NoPath("a transfer has lost its path"), time(since) {}

  Time time;
};

/// Plays the faults that come and go on a fluid network. At each change of the fabric's condition
/// it reroutes the transfers whose footprints change. Each condition is traced once, so a flapping
/// link is cheap. It keeps an event in the queue only while some transfer is running.
class FaultPlayer {
 public:
  /// `tracer` is that of the context's topology.
  FaultPlayer(const BackendContext& context, FootprintTracer& tracer, FluidNetwork& network)
      : context_(context), tracer_(tracer), network_(network) {}

  /// For each of the network's transfers, in their order.
  void follow(const Wave& wave, int group, const Footprint& footprint);
  /// Before a transfer starts. Throws a LostPath, then or from the queue.
  void wake();

 private:
  using TransferId = FluidNetwork::TransferId;

  struct Followed {
    Wave wave;
    int group;
    std::uint64_t digest;
  };

  struct Detour {
    Footprint footprint;
    bool has_path;
  };
  using Detours = std::map<TransferId, Detour>;

  Footprint trace(FootprintTracer& tracer, TransferId id) const;
  const Detours& detours_in(const FabricCondition& condition);
  void take(const Detours& detours);
  void on_change(std::uint64_t unused);

  BackendContext context_;
  FootprintTracer& tracer_;
  FluidNetwork& network_;
  std::vector<Followed> followed_;
  std::map<FabricCondition, Detours> detours_{{{}, {}}};
  const Detours* current_ = &detours_.begin()->second;
  std::map<TransferId, Time> pathless_since_;
  bool awake_ = false;
  MethodHandler<FaultPlayer, &FaultPlayer::on_change> on_change_{*this};
};

}  // namespace astra
