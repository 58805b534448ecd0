#pragma once

#include "network/routing/router.h"
#include "system/collective/plan.h"

namespace astra {

/// How long a pattern's bytes keep a link busy, with the library's efficiency counted in, and
/// outside NVLink the packets' headers.
class HopCost {
 public:
  /// `packet_overhead` is `Transport::overhead`.
  HopCost(const Pattern& pattern, double packet_overhead)
      : nvlink_(1 / pattern.nvlink_efficiency),
        network_(packet_overhead / pattern.network_efficiency) {}

  /// For each byte of a transfer, of which `share` crosses the hop.
  double seconds_per_byte(const Hop& hop, double share) const {
    return share * (hop.nvlink ? nvlink_ : network_) / in_bytes_per_second(hop.rate);
  }

 private:
  double nvlink_;
  double network_;
};

}  // namespace astra
