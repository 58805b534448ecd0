#include "astra/report/text/spreadsheet.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "astra/report/text/text_output.h"
#include "system/input/quantity.h"
#include "system/input/text_input.h"

namespace astra {
namespace {

template <class Items, class Show>
std::string listed(const Items& items, std::string_view separator, const Show& show) {
  std::string text;
  std::string_view gap;
  for (const auto& item : items) text.append(std::exchange(gap, separator)).append(show(item));
  return text;
}

double number_in(const SheetCell& cell) {
  const auto* variance = std::get_if<Variance>(&cell);
  return variance != nullptr ? variance->share : std::get<double>(cell);
}

/// A cell in JSON or CSV, which differ in how they write a text, and so the lack of a figure.
std::string data_cell(const SheetCell& cell, std::string (*show)(std::string_view),
                      std::string_view absent) {
  if (const auto* text = std::get_if<std::string>(&cell)) return show(*text);
  if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "true" : "false";
  const double value = number_in(cell);
  return std::isfinite(value) ? fmt::format("{:.15g}", value + 0.0) : std::string(absent);
}

/// Two decimals, or two significant digits below 1.
std::string markdown_cell(const SheetCell& cell) {
  if (std::holds_alternative<std::string>(cell) || std::holds_alternative<bool>(cell)) {
    return data_cell(cell, markdown_text, kNotAvailable);
  }
  const double value = number_in(cell);
  if (!std::isfinite(100 * value)) return kNotAvailable;
  if (std::holds_alternative<double>(cell)) {
    return fmt::format("{}", rounded_as(std::abs(value) < 1 ? "{:.2g}" : "{:.2f}", value));
  }
  const double percent = rounded_as("{:.2f}", 100 * value);
  return fmt::format("{}{}%", percent, percent == std::floor(percent) ? ".0" : "");
}

}  // namespace

std::vector<std::string> json_rows(const Spreadsheet& sheet, std::string_view absent) {
  std::vector<std::string> keys;
  keys.reserve(sheet.columns.size());
  for (const std::string& column : sheet.columns) keys.push_back(json_string(column) + ": ");
  std::vector<std::string> objects;
  for (const std::vector<SheetCell>& row : sheet.rows) {
    auto key = keys.begin();
    const auto member = [&](const SheetCell& cell) {
      return *key++ + data_cell(cell, json_string, absent);
    };
    objects.push_back('{' + listed(row, ", ", member) + '}');
  }
  return objects;
}

std::string json_lines(const std::vector<std::string>& objects) {
  return listed(objects, "", [](const std::string& object) { return object + '\n'; });
}

std::string json_list(const std::vector<std::string>& objects) {
  if (objects.empty()) return "[]";
  return '[' + listed(objects, ",", [](const std::string& item) { return "\n  " + item; }) + "\n]";
}

std::string sheet_csv(const Spreadsheet& sheet) {
  std::string text = listed(sheet.columns, ",", csv_text) + '\n';
  for (const std::vector<SheetCell>& row : sheet.rows) {
    text += listed(row, ",", [](const SheetCell& cell) { return data_cell(cell, csv_text, ""); }) +
            '\n';
  }
  return text;
}

std::string markdown_of(const Spreadsheet& sheet) {
  const auto line = [](const auto& cells, const auto& show) {
    return "| " + listed(cells, " | ", show) + " |\n";
  };
  std::string text = line(sheet.columns, markdown_text) +
                     line(sheet.columns, [](const std::string&) { return "---"; });
  for (const std::vector<SheetCell>& row : sheet.rows) text += line(row, markdown_cell);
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
