#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "astra/report/table/formats.h"
#include "astra/report/text/text_output.h"
#include "system/input/text/quantity.h"
#include "system/input/text/text_input.h"

namespace astra {
namespace {

std::string markdown_cell(const Cell& cell, Unit unit) {
  if (const auto* text = cell.text()) return markdown_text(*text);
  if (const auto* flag = std::get_if<bool>(&cell.value)) return *flag ? "true" : "false";
  const double value = cell.number().value_or(NAN);
  if (!std::isfinite(100 * value)) return "N/A";
  if (unit != Unit::kChange) {
    return fmt::format("{}", rounded_as(std::abs(value) < 1 ? "{:.2g}" : "{:.2f}", value));
  }
  const double percent = rounded_as("{:.2f}", 100 * value);
  return fmt::format("{}{}%", percent, percent == std::floor(percent) ? ".0" : "");
}

}  // namespace

std::string markdown_of(const Table& table) {
  std::string text;
  const auto add_line = [&](const auto& cell_text) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) text += "| " + cell_text(i) + ' ';
    text += "|\n";
  };
  add_line([&](std::size_t i) { return markdown_text(table.columns[i].name); });
  add_line([](std::size_t) { return std::string("---"); });
  for (const Table::Row& row : table.rows) {
    add_line([&](std::size_t i) { return markdown_cell(row[i], table.columns[i].unit); });
  }
  return text;
}

std::string markdown_text(std::string_view text) {
  const std::string plain = terminal_text(text);
  const bool has_two_stars = std::ranges::count(plain, '*') > 1;
  std::string escaped;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const char c = plain[i];
    const char next = lower_case(plain[i + 1]);
    const bool opens_tag = c == '<' && ((next >= 'a' && next <= 'z') || next == '/' || next == '!');
    if (c == '|' || c == '\\' || c == '`' || (c == ']' && next == '(') ||
        (c == '*' && has_two_stars)) {
      escaped += '\\';
    }
    escaped += opens_tag ? std::string("&lt;") : std::string(1, c);
  }
  return escaped;
}

double rounded_as(std::string_view pattern, double value) {
  return to_number(fmt::format(fmt::runtime(pattern), value)).value_or(value) + 0.0;
}

}  // namespace astra
