#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "astra/report/table/table.h"

namespace astra {

// For a terminal. Unless its column has a format, a time is written in a unit that suits it, and a
// share or a change as a percentage.

/// Each column is as wide as its cells, with texts to the left and numbers to the right. One that
/// is empty under its heading is left out, and so is a table without rows.
std::string aligned(const Table& table, std::size_t indent = 2);

/// Widths that are chosen beforehand.
struct LineLayout {
  std::string pattern;     ///< Such as "{:<20}{:>8}". It takes the text of each cell.
  std::size_t indent = 2;  ///< Of the rows' first cell, within its width.
  bool has_heading = true;
  std::string_view absent;  ///< Stands for an empty cell.
};

std::string laid_out(const Table& table, const LineLayout& layout);

// CSV.

/// Writes rows as they come, for a file that is too long to hold as a table. A column with no
/// format takes `number_format`; with neither, it has all its digits.
class CsvWriter {
 public:
  explicit CsvWriter(std::vector<Column> columns, std::string_view number_format = "");

  void add(const Table::Row& row);
  std::string finish() { return std::move(text_); }

 private:
  std::vector<Column> columns_;
  std::string text_;
};

std::string csv_of(const Table& table, std::string_view number_format = "");

// JSON.

using Json = nlohmann::ordered_json;

/// These two let a cell or a table stand wherever a Json can. An empty cell is null.
void to_json(Json& json, const Cell& cell);
/// A list of objects, whose keys are the names of the columns.
void to_json(Json& json, const Table& table);

/// A row on one line, with `absent` for an empty cell. Much faster than building a Json.
std::string json_object(const std::vector<Column>& columns, const Table::Row& row,
                        std::string_view number_format, std::string_view absent = "null");

// Markdown.

/// Numbers have two decimals, or two significant digits below 1, and a change is a percentage.
/// An empty cell reads "N/A". All of that is as SuperBench writes it.
std::string markdown_of(const Table& table);
/// Escapes what would end a cell, or start a link, a tag or emphasis.
std::string markdown_text(std::string_view text);

/// `value` as it reads back after a format such as "{:.2f}".
double rounded_as(std::string_view pattern, double value);

}  // namespace astra
