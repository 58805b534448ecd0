#pragma once

#include <string>
#include <vector>

#include "astra/request/form/output.h"

namespace astra {

/// Writes all the files aside and only then moves them into place, so that a failure or Ctrl-C
/// leaves earlier results as they were. Returns a line that tells the user where they are.
std::string save(const OutputFolder& folder, const std::vector<OutputFile>& files);

}  // namespace astra
