#pragma once

#include <string>
#include <string_view>

#include "system/core/error.h"

namespace astra {

/// What a run trains on, where nothing says.
inline constexpr double kUsualTokens = 1e12;

/// "15e12" or "15T".
double parse_tokens(std::string_view text, std::string_view what, const Location& where = {});

/// Such as "15T" or "300B".
std::string tokens_text(double tokens);

}  // namespace astra
