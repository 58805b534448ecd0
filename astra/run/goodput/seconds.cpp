#include "astra/run/goodput/seconds.h"

#include <fmt/core.h>

#include <array>

#include "system/input/text/names.h"
#include "system/input/text/quantity.h"
#include "system/input/text/text_input.h"

namespace astra {
namespace {

constexpr double kMinute = 60;
constexpr double kHour = 3600;
constexpr double kDay = 24 * kHour;
constexpr double kYear = 365.25 * kDay;

constexpr auto kSpanUnits = std::to_array<Named<double>>(
    {{"us", 1e-6},   {"ms", 1e-3},     {"s", 1},          {"sec", 1},          {"second", 1},
     {"seconds", 1}, {"min", kMinute}, {"mins", kMinute}, {"minute", kMinute}, {"minutes", kMinute},
     {"h", kHour},   {"hr", kHour},    {"hrs", kHour},    {"hour", kHour},     {"hours", kHour},
     {"d", kDay},    {"day", kDay},    {"days", kDay},    {"week", 7 * kDay},  {"weeks", 7 * kDay},
     {"y", kYear},   {"year", kYear},  {"years", kYear}});

}  // namespace

Seconds parse_seconds(std::string_view text, std::string_view what) {
  constexpr double kLongest = 1e7 * kYear;
  const std::size_t digits = text.find_last_of("0123456789.") + 1;
  const auto number = to_number(trim(text.substr(0, digits)));
  const std::string_view name = trim(text.substr(digits));
  if (number == 0 && name.empty()) return {};
  const auto unit = find_named(kSpanUnits, name);
  if (!number || !unit || *number < 0 || *number * *unit > kLongest) {
    throw InputError(
        fmt::format("{} is {}; write a time with its unit, such as 30s, 10min, 2h or 3d", what,
                    in_quotes(text)));
  }
  return Seconds(*number * *unit);
}

std::string readable(Seconds span) {
  static constexpr auto kShown = std::to_array<Named<double>>(
      {{"years", kYear}, {"days", kDay}, {"h", kHour}, {"min", kMinute}, {"s", 1}, {"ms", 1e-3}});
  if (span.is_zero()) return "0";
  const auto* unit = kShown.begin();
  while (span.count() < 2 * unit->value && unit->name != "ms") ++unit;
  const double number = span.count() / unit->value;
  return number >= 100 && number < 1e6 ? fmt::format("{:.0f} {}", number, unit->name)
                                       : fmt::format("{:.3g} {}", number, unit->name);
}

}  // namespace astra
