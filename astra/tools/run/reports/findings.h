#pragma once

#include <string>
#include <vector>

#include "system/core/units.h"

namespace astra {

struct Report;

/// Something worth knowing about a run, in plain words.
struct Finding {
  std::string headline;
  std::string advice;
  Time stake;  ///< The time that it accounts for.
};

/// The three that matter most, or as many as there are, from the first.
std::vector<Finding> findings_of(const Report& report);

}  // namespace astra
