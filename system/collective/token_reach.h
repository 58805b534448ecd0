#pragma once

#include <vector>

#include "system/collective/group.h"
#include "system/program/exchange.h"

namespace astra {

/// The share of any one member's tokens that each member wants, and that each domain wants.
struct TokenReach {
  std::vector<double> members;
  std::vector<double> domains;
};

TokenReach reach_of(const Exchange& exchange, const GroupShape& group);

}  // namespace astra
