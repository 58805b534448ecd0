#include "system/input/text/quantity.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include <algorithm>
#include "system/input/text/names.h"
#include "system/input/text/text_input.h"

namespace astra {
namespace {

struct Measure {
  double number;
  std::string_view unit;
};

std::optional<Measure> to_measure(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  return Measure{number, trim(text.substr(end - text.data()))};
}

[[noreturn]] void refuse(std::string_view text, std::string_view what, std::string_view wanted,
                         const Location& where) {
  throw InputError(where, fmt::format("{} is {}; write {}", what, in_quotes(text), wanted));
}

/// Takes a leading k, M, G or T off `unit`, and returns its power: 1 for k.
int take_prefix(std::string_view& unit) {
  const std::size_t found =
      unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(lower_case(unit[0]));
  if (found == std::string_view::npos) return 0;
  unit.remove_prefix(1);
  return static_cast<int>(found) + 1;
}

/// Takes a leading k, Ki, M, Mi and so on off `unit`, and returns what it multiplies by.
double take_scale(std::string_view& unit) {
  const int power = take_prefix(unit);
  if (power == 0 || unit.empty() || lower_case(unit[0]) != 'i') return std::pow(1e3, power);
  unit.remove_prefix(1);
  return std::pow(1024, power);
}

constexpr auto kSpeltBits =
    std::to_array<Named<double>>({{"bit", 1}, {"bits", 1}, {"byte", 8}, {"bytes", 8}});

/// Bits a second in one `unit`, or 0 if it is none. Written all in capitals, as "GBPS", it could be
/// bits or bytes, and is none. Nor is "GB", which is a size.
double rate_unit(std::string_view unit) {
  const double scale = take_scale(unit);
  if (unit.empty() || unit == "b" || unit == "bE" || lower_case(unit) == "bit") {
    return scale > 1 ? scale : 0;
  }
  for (const std::string_view per_second : {"/s", "ps", "/sec"}) {
    if (!lower_case(unit).ends_with(per_second)) continue;
    const std::string_view amount = unit.substr(0, unit.size() - per_second.size());
    if (amount == "B") return unit.back() >= 'a' ? 8 * scale : 0;
    return scale * (amount == "b" ? 1 : find_named(kSpeltBits, amount).value_or(0));
  }
  return 0;
}

/// Bytes in one `unit`, or 0 if it is none. "Mb" could be bits or bytes, and is none.
double size_unit(std::string_view unit) {
  std::string_view rest = unit;
  const int power = take_prefix(rest);
  if (rest.empty() || (power > 0 && (same_name(rest, "i") || same_name(rest, "ib")))) {
    return std::pow(1024, power);
  }
  const double scale = take_scale(unit);
  return unit == "B" || find_named(kSpeltBits, unit) == 8 ? scale : 0;
}

/// `readable` counts on the order of the first four.
constexpr auto kTimeUnits = std::to_array<Named<double>>({{"s", 1e12},
                                                          {"ms", 1e9},
                                                          {"us", 1e6},
                                                          {"ns", 1e3},
                                                          {"ps", 1},
                                                          {"µs", 1e6},
                                                          {"μs", 1e6},
                                                          {"sec", 1e12},
                                                          {"msec", 1e9},
                                                          {"usec", 1e6},
                                                          {"nsec", 1e3}});

/// Refuses "1.024" for a count: in many languages that is 1024.
void refuse_thousands_point(std::string_view text, std::string_view what, const Location& where) {
  text = trim(text);
  if (text.size() < 5 || text.size() > 7 || text[text.size() - 4] != '.' || text[0] == '0' ||
      text.find_first_not_of("0123456789.") != std::string_view::npos) {
    return;
  }
  refuse(text, what, "it with no point, since one here could mark thousands or a fraction", where);
}

bool is_unit(std::string_view word) {
  return rate_unit(word) > 0 || size_unit(word) > 0 || find_named(kTimeUnits, word);
}

/// Joins each number to a unit that follows it. Where the line `has_separators` other than spaces,
/// it joins "4 096" too, which is then refused as one number, and not read as two.
std::vector<std::string_view> with_units_joined(std::vector<std::string_view> fields,
                                                bool has_separators) {
  std::size_t kept = 0;
  for (const std::string_view field : fields) {
    const std::string_view last = kept > 0 ? fields[kept - 1] : std::string_view();
    const bool follows_number = kept > 0 && last.back() >= '0' && last.back() <= '9' &&
                                last.end() + 1 == field.begin() && *last.end() == ' ';
    const bool is_number = field[0] >= '0' && field[0] <= '9';
    if (follows_number && (is_number ? has_separators : is_unit(field))) {
      fields[kept - 1] = {last.begin(), field.end()};
    } else {
      fields[kept++] = field;
    }
  }
  fields.resize(kept);
  return fields;
}

}  // namespace

std::optional<double> to_number(std::string_view text) {
  // Most numbers are short and whole, and those are many times quicker to read.
  std::int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), whole);
  if (error == std::errc() && end == text.end()) return static_cast<double>(whole);
  const auto measure = to_measure(text);
  if (!measure || !measure->unit.empty()) return std::nullopt;
  return measure->number;
}

double parse_number(std::string_view text, double least, double most, std::string_view what,
                    const Location& where) {
  const auto number = to_number(text);
  if (!number || *number < least || *number > most) {
    refuse(text, what, fmt::format("a plain number from {} to {}", least, most), where);
  }
  return *number;
}

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most,
                           std::string_view what, const Location& where) {
  refuse_thousands_point(text, what, where);
  const auto number = to_number(text);
  if (!number || *number != std::floor(*number) || *number < static_cast<double>(least) ||
      *number > static_cast<double>(most)) {
    refuse(text, what, fmt::format("a whole number from {} to {}", least, most), where);
  }
  return static_cast<std::int64_t>(*number);
}

Rate parse_rate(std::string_view text, std::string_view what, const Location& where) {
  const auto measure = to_measure(text);
  const double bits = measure ? measure->number * rate_unit(measure->unit) : 0;
  if (bits < 1 || bits > 1e17) {
    refuse(
        text, what,
        "a rate above 0 with its unit, such as 400Gbps or 50GB/s, where b is bits and B is bytes",
        where);
  }
  return Rate::nearest(bits);
}

Rate parse_rate_in(Rate unit, std::string_view text, std::string_view what, const Location& where) {
  if (!to_number(text)) return parse_rate(text, what, where);
  return unit.scaled(parse_number(text, 1e-6, 1e6, what, where));
}

Time parse_time(std::string_view text, std::string_view what, const Location& where) {
  if (const auto measure = to_measure(text)) {
    if (measure->number == 0 && measure->unit.empty()) return {};
    const auto unit = find_named(kTimeUnits, measure->unit);
    const double ticks = measure->number * unit.value_or(0);
    if (unit && ticks >= 0 && ticks < 9e18) return Time::nearest(ticks);
  }
  refuse(text, what, "a time with its unit, such as 500ns, 2us or 0.0005ms", where);
}

Bytes parse_size(std::string_view text, std::string_view what, const Location& where) {
  refuse_thousands_point(text, what, where);
  const auto measure = to_measure(text);
  const double unit = measure ? size_unit(measure->unit) : 0;
  if (unit == 0 || measure->number < 0 || measure->number * unit > 1e18) {
    refuse(text, what, "a size such as 4096, 64MiB or 1GB", where);
  }
  return Bytes::nearest(measure->number * unit);
}

std::vector<std::string_view> split_measures(std::string_view line, std::size_t expected) {
  line = trim(line, " \t,;");
  const auto has_enough = [&](char separator) {
    const auto count = static_cast<std::size_t>(std::ranges::count(line, separator));
    return count > 0 && count + 1 >= expected;
  };
  if (has_enough(';')) return with_units_joined(split_fields(line, 0), true);
  // A comma that comes only after other separators is within a number.
  if (has_enough(',') && line.find(',') < line.find_first_of(" \t")) {
    return with_units_joined(split_fields(line, SIZE_MAX), true);
  }
  return with_units_joined(split_fields(line, expected), false);
}

std::vector<int> parse_ranges(std::string_view text, int most, std::string_view what,
                              const Location& where) {
  const auto malformed = [&](std::string_view fault) {
    return InputError(
        where, fmt::format("{} {} {}; write it like 0,8,16-23", what, in_quotes(text), fault));
  };
  const auto number_in = [&](std::string_view digits) {
    if (digits.ends_with(".0")) digits.remove_suffix(2);
    int number = 0;
    const char* last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, number);
    if (error != std::errc() || end != last || number > most)
      throw malformed("is no list of numbers");
    return number;
  };
  std::vector<int> numbers;
  for (const std::string_view field : split_fields(text, SIZE_MAX)) {
    const std::size_t dash = field.find('-');
    const int first = number_in(field.substr(0, dash));
    const int last = dash == std::string_view::npos ? first : number_in(field.substr(dash + 1));
    if (last < first) throw malformed("has a range that runs backwards");
    if (std::ssize(numbers) + last - first > most) throw malformed("lists too many");
    for (int number = first; number <= last; ++number) numbers.push_back(number);
  }
  if (numbers.empty()) throw malformed("lists nothing");
  return numbers;
}

std::string ranges_text(const std::vector<int>& numbers, std::size_t most_ranges) {
  std::string text;
  for (std::size_t first = 0, ranges = 0; first < numbers.size(); ++ranges) {
    if (ranges == most_ranges) return fmt::format("{} and {} more", text, numbers.size() - first);
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", numbers[first]);
    if (last > first) text += fmt::format("-{}", numbers[last]);
    first = last + 1;
  }
  return text;
}

std::string exact_text(Rate rate) { return fmt::format("{}Gbps", in_gigabits_per_second(rate)); }

std::string exact_text(Time time) { return fmt::format("{}ns", time.real() / 1e3); }

std::string readable(Time time) {
  if (time.is_zero()) return "0";
  const auto* unit = kTimeUnits.begin();
  while (time.real() < unit->value && unit->name != "ns") ++unit;
  const double number = time.real() / unit->value;
  const int decimals = number < 10 ? 3 : number < 100 ? 2 : 1;
  return fmt::format("{:.{}f} {}", number, decimals, unit->name);
}

}  // namespace astra
