#pragma once

#include <array>

#include "workload/training/lowering/op_writer.h"

namespace astra {

/// Writes the collectives among the ranks that work with the same weights. Amounts are in bytes.
class WeightTraffic {
 public:
  WeightTraffic(const Training& training, OpWriter& ops);

  void gather(Block& block, const Weights& size, bool background) const;
  /// Within the shard group. An iteration's `last` sum goes on to the shard's replicas, whose
  /// all-reduce follows the reduce-scatter piece by piece if both are in the background.
  void reduce(Block& block, const Weights& size, bool background, bool last) const;

  void await_shards(Block& block) const;
  void await_replicas(Block& block) const;

 private:
  struct Stream {
    int index = kNoEntry;  ///< None for a group of one.
    int ranks = 1;
  };

  /// The way of the dense weights, or of the routed ones.
  struct Route {
    Axis axis;
    double Weights::*part;
    Stream shards;
    Stream replicas;
  };

  void communicate(Block& block, const Route& route, const Stream& stream, Collective collective,
                   double bytes, bool background) const;

  OpWriter& ops_;
  Collective reduction_;
  std::array<Route, 2> routes_{Route{Axis::kDp, &Weights::dense},
                               Route{Axis::kExpertDp, &Weights::routed}};
};

}  // namespace astra
