#include "astra/report/table/table.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <limits>
#include <utility>

namespace astra {

std::optional<double> Cell::number() const {
  if (const auto* count = std::get_if<std::int64_t>(&value)) return static_cast<double>(*count);
  if (const auto* time = std::get_if<Time>(&value)) return in_microseconds(*time);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

void Table::add_fields(std::vector<Field> fields) {
  Row& row = rows.emplace_back();
  row.reserve(fields.size());
  for (Field& field : fields) {
    if (rows.size() == 1) columns.push_back(std::move(field.column));
    row.push_back(std::move(field.cell));
  }
}

Table Table::renamed(const std::vector<std::string>& names) const {
  Table table{title, {}, rows};
  for (const std::string& name : names) {
    table.columns.emplace_back(columns.at(table.columns.size())).name = name;
  }
  for (Row& row : table.rows) row.resize(names.size());
  return table;
}

std::string number_text(double number, std::string_view format) {
  // Most figures of a large file have fixed decimals, which to_chars writes several times faster.
  if (format.size() != 6 || !format.starts_with("{:.") || !format.ends_with("f}")) {
    return fmt::format(fmt::runtime(format), number);
  }
  std::array<char, std::numeric_limits<double>::max_exponent10 + 16> digits;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number,
                                       std::chars_format::fixed, format[3] - '0')
                             .ptr};
}

}  // namespace astra
