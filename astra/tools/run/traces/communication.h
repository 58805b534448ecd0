#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "astra/tools/run/insight/communication.h"

// One rank's communication, in the two files of the profiler msprof.

namespace astra {

inline constexpr std::string_view kProfiledStep = "step1";

std::string communication_json(const std::vector<ProfiledOperation>& operations);
/// The bytes of an SQLite file.
std::string communication_db(const std::vector<ProfiledOperation>& operations);

}  // namespace astra
