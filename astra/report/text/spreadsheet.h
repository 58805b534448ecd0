#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

// A table of texts and figures, written as JSON, CSV or Markdown with SuperBench's rounding.

namespace astra {

inline constexpr const char* kNotAvailable = "N/A";

/// A number that Markdown shows as a percentage.
struct Variance {
  double share;
};

/// A number that is not finite stands for no figure.
using SheetCell = std::variant<std::string, double, Variance, bool>;

struct Spreadsheet {
  std::vector<std::string> columns;
  std::vector<std::vector<SheetCell>> rows;
};

/// Each row as an object on one line, with `absent` where it has no figure.
std::vector<std::string> json_rows(const Spreadsheet& sheet, std::string_view absent);
std::string json_lines(const std::vector<std::string>& objects);
std::string json_list(const std::vector<std::string>& objects);

std::string sheet_csv(const Spreadsheet& sheet);

std::string markdown_of(const Spreadsheet& sheet);
/// Escapes what would end a cell, or start a link, a tag or emphasis.
std::string markdown_text(std::string_view text);

/// `value` as it reads back after a format such as "{:.2f}".
double rounded_as(std::string_view pattern, double value);

}  // namespace astra
