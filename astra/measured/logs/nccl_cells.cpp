#include "astra/measured/logs/nccl_cells.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "system/input/text/quantity.h"

namespace astra::nccl_cells {

std::size_t position_of(LineWords fields, std::string_view word) {
  const auto is_word = [&](std::string_view field) { return same_name(trim(field, "#"), word); };
  return std::ranges::find_if(fields, is_word) - fields.begin();
}

std::optional<double> figure(std::string_view field, double most) {
  const auto value = to_number(field);
  return value && *value >= 0 && *value <= most ? value : std::nullopt;
}

std::optional<double> figure_after(LineWords fields, std::string_view word, double most) {
  const std::size_t next = position_of(fields, word) + 1;
  return next < fields.size() ? figure(fields[next], most) : std::nullopt;
}

bool is_data_type(std::string_view field) {
  constexpr std::array kStarts{"int",    "uint",   "char", "half", "float",
                               "double", "bfloat", "f8",   "fp8",  "bf8"};
  if (field.empty() || field[0] < 'A') return false;
  const std::string name = lower_case(field);
  return std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

std::optional<Columns> read_columns(LineWords fields) {
  const std::size_t first = position_of(fields, "algbw");
  if (first == fields.size() || first <= position_of(fields, "size")) return std::nullopt;
  LineWords timings = fields.subspan(first - 1);
  timings = timings.first(std::max<std::size_t>(2, position_of(timings, "timestamp")));
  const std::size_t second = position_of(timings.subspan(2), "algbw") + 2;
  return Columns{timings.size(),
                 second < timings.size() ? std::optional(second - 1) : std::nullopt};
}

std::optional<NcclTable::Timing> read_timing(LineWords fields) {
  if (fields.size() < 3) return std::nullopt;
  const auto time = figure(fields[0]);
  const auto algbw = figure(fields[1]);
  const auto busbw = figure(fields[2]);
  if (!time || !algbw || !busbw || (*time == 0 && *algbw > 0)) return std::nullopt;
  return NcclTable::Timing{microseconds(*time), *algbw, *busbw};
}

LineWords without_timestamp(LineWords fields) {
  while (!fields.empty() && fields.back().find_first_of(":-", 2) != std::string_view::npos &&
         !to_number(fields.back())) {
    fields = fields.first(fields.size() - 1);
  }
  return fields;
}

bool add_piece(NcclTable::Row& row, LineWords fields) {
  bool added = false;
  for (std::size_t i = 0; i < fields.size() && !row.in_place; ++i) {
    const auto timing = read_timing(fields.subspan(i));
    if (!timing || timing->time.is_zero()) continue;
    const double algbw = row.size.real() / in_seconds(timing->time) / 1e9;
    if (std::abs(algbw - timing->algbw) > 0.01 * (1 + algbw)) continue;  // Beyond their rounding.
    (row.out_of_place ? row.in_place : row.out_of_place) = timing;
    added = true;
    i += 2;
  }
  return added;
}

}  // namespace astra::nccl_cells
