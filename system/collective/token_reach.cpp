#include "system/collective/token_reach.h"

namespace astra {

TokenReach reach_of(const Exchange& exchange, const GroupShape& group) {
  const double share = 1.0 / group.size;
  TokenReach reach;
  for (const GroupShape::Domain& domain : group.domains) {
    double loads = 0;
    for (int member = domain.first; member < domain.first + domain.size; ++member) {
      loads += exchange.load(member);
      reach.members.push_back(exchange.choice.reach(share, exchange.load(member)));
    }
    reach.domains.push_back(exchange.choice.reach(share * domain.size, loads / domain.size));
  }
  return reach;
}

}  // namespace astra
