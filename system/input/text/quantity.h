#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "system/core/units.h"

// Numbers and units as users write and read them. Each `parse_` function throws an InputError
// that names `what` was being read and `where`.

namespace astra {

/// A finite number, if that is all of `text`.
std::optional<double> to_number(std::string_view text);

double parse_number(std::string_view text, double least, double most, std::string_view what,
                    const Location& where = {});

/// A whole number, which may end in ".0". "1.000" could be a thousand, and is refused.
std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most,
                           std::string_view what, const Location& where = {});

/// "400Gbps", "400 Gb/s", "400G" or "50GB/s".
Rate parse_rate(std::string_view text, std::string_view what, const Location& where = {});

/// The same, or a plain number of the format's own `unit`.
Rate parse_rate_in(Rate unit, std::string_view text, std::string_view what,
                   const Location& where = {});

/// "500ns", "0.5 us", "0.0005ms" or "1s".
Time parse_time(std::string_view text, std::string_view what, const Location& where = {});

/// "4096", "4K" or "4KiB" (powers of 1,024, as in nccl-tests), or "4kB" (powers of 1,000).
Bytes parse_size(std::string_view text, std::string_view what, const Location& where = {});

/// As `split_fields`, but a unit stays with its number, as in "0 8 400 Gb/s".
std::vector<std::string_view> split_measures(std::string_view line, std::size_t expected);

/// "0,8,16-23", in its order and with its repeats. No number may pass `most`.
std::vector<int> parse_ranges(std::string_view text, int most, std::string_view what,
                              const Location& where = {});
/// Such as "0-3, 8, 12". Past `most_ranges`, it says how many more numbers there are.
std::string ranges_text(const std::vector<int>& numbers, std::size_t most_ranges = 8);

/// Texts that parse back to the very same value.
std::string exact_text(Rate rate);
std::string exact_text(Time time);

/// Four figures in a unit that suits the value, such as "1.319 s".
std::string readable(Time time);

}  // namespace astra
