#include "astra/job/tokens.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "system/input/text/quantity.h"
#include "system/input/text/text_input.h"

namespace astra {
namespace {

constexpr auto kMultiples =
    std::to_array<std::pair<char, double>>({{'T', 1e12}, {'B', 1e9}, {'G', 1e9}, {'M', 1e6}});

}  // namespace

double parse_tokens(std::string_view text, std::string_view what, const Location& where) {
  double scale = 1;
  for (const auto& [letter, power] : kMultiples) {
    if (text.empty() || lower_case(text.back()) != lower_case(letter)) continue;
    scale = power;
    text.remove_suffix(1);
    break;
  }
  return scale * parse_number(trim(text), 1e-6, 1e18, what, where);
}

std::string tokens_text(double tokens) {
  for (const auto& [letter, power] : kMultiples) {
    if (tokens >= power) return fmt::format("{:g}{}", tokens / power, letter);
  }
  return fmt::format("{:g}", tokens);
}

}  // namespace astra
