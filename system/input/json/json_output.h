#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace astra {

/// Indented, ending in a newline, and valid UTF-8 whatever its strings hold.
std::string json_text(const nlohmann::ordered_json& value);

}  // namespace astra
