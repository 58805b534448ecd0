#include "workload/training/lowering/weight_traffic.h"

#include "workload/training/sharding.h"

namespace astra {

WeightTraffic::WeightTraffic(const Training& training, OpWriter& ops)
    : ops_(ops), reduction_(gradient_collective(training.plan.sharding)) {
  for (Route& route : routes_) {
    const auto stream_for = [&](const Communicator& groups) {
      return groups.size == 1 ? Stream() : Stream{ops.stream_for(route.axis, groups), groups.size};
    };
    const ShardGroups groups = shard_groups(training, route.axis);
    route.shards = stream_for(groups.shards);
    route.replicas = stream_for(groups.replicas);
  }
}

void WeightTraffic::gather(Block& block, const Weights& size, bool background) const {
  for (const Route& route : routes_) {
    communicate(block, route, route.shards, Collective::kAllGather, size.*route.part, background);
  }
}

void WeightTraffic::reduce(Block& block, const Weights& size, bool background, bool last) const {
  for (const Route& route : routes_) {
    const double bytes = size.*route.part;
    communicate(block, route, route.shards, reduction_, bytes, background);
    if (!last) continue;
    communicate(block, route, route.replicas, Collective::kAllReduce, bytes / route.shards.ranks,
                background);
  }
}

void WeightTraffic::await_shards(Block& block) const {
  for (const Route& route : routes_) {
    if (route.shards.ranks > 1) block.emplace_back(Await{route.shards.index});
  }
}

void WeightTraffic::await_replicas(Block& block) const {
  for (const Route& route : routes_) {
    if (route.replicas.ranks > 1) block.emplace_back(Await{route.replicas.index});
  }
}

void WeightTraffic::communicate(Block& block, const Route& route, const Stream& stream,
                                Collective collective, double bytes, bool background) const {
  constexpr Label kGather{static_cast<int>(Operator::kParameters), Pass::kForward};
  constexpr Label kReduce{static_cast<int>(Operator::kGradients), Pass::kWeightGradient};
  const Transfer transfer{collective, Bytes::nearest(bytes), route.axis};
  if (is_empty(collective, transfer.size, stream.ranks)) return;
  ops_.communicate(block, transfer, collective == Collective::kAllGather ? kGather : kReduce,
                   background, stream.index);
}

}  // namespace astra
