#pragma once

#include <array>
#include <cstdint>

#include "system/core/units.h"
#include "system/input/text/names.h"

namespace astra {

enum class Collective : std::uint8_t {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kBroadcast,
  kReduce,
  kSendReceive,
  kBarrier,
};

inline constexpr auto kCollectives =
    std::to_array<Named<Collective>>({{"all_reduce", Collective::kAllReduce},
                                      {"all_gather", Collective::kAllGather},
                                      {"reduce_scatter", Collective::kReduceScatter},
                                      {"all_to_all", Collective::kAllToAll},
                                      {"broadcast", Collective::kBroadcast},
                                      {"reduce", Collective::kReduce},
                                      {"send_recv", Collective::kSendReceive},
                                      {"barrier", Collective::kBarrier}});

/// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
double bus_factor(Collective collective, int ranks);

/// Its bytes start or end at one member.
constexpr bool is_rooted(Collective collective) {
  return collective == Collective::kBroadcast || collective == Collective::kReduce;
}

/// A group of one, or a size of 0, moves nothing and takes no time. A barrier needs no size.
bool is_empty(Collective collective, Bytes size, int ranks);

}  // namespace astra
