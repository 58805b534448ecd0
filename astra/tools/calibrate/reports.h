#pragma once

#include <string>
#include <vector>

#include "astra/tools/calibrate/calibrate.h"

namespace astra {

/// Each constant before and after, and the errors by family and by set.
std::string calibration_table(const std::vector<Fit>& fits);
std::string calibration_json(const std::vector<Fit>& fits);
/// Each row's three errors.
std::string calibration_csv(const std::vector<Fit>& fits);

}  // namespace astra
