#include "system/program/collective.h"

namespace astra {

double bus_factor(Collective collective, int ranks) {
  const double others = (ranks - 1.0) / ranks;
  switch (collective) {
    case Collective::kAllReduce: return 2 * others;
    case Collective::kAllGather:
    case Collective::kReduceScatter:
    case Collective::kAllToAll: return others;
    case Collective::kBarrier: return 0;
    default: return 1;
  }
}

bool is_empty(Collective collective, Bytes size, int ranks) {
  return ranks < 2 || (size.is_zero() && collective != Collective::kBarrier);
}

}  // namespace astra
