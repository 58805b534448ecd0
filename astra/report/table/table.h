#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "system/core/units.h"

// Rows of typed cells, which formats.h writes for a terminal, or as CSV, JSON or Markdown.
// A table is also a block of a page.

namespace astra {

/// Empty where nothing applies. A text is plain, and may come from the user.
struct Cell {
  Cell() = default;
  Cell(bool flag) : value(flag) {}
  template <std::integral Integer>
  Cell(Integer count) : value(static_cast<std::int64_t>(count)) {}
  Cell(double number) : value(number) {}
  Cell(Time time) : value(time) {}
  Cell(Bytes size) : value(size.count()) {}
  Cell(std::string text) : value(std::move(text)) {}
  Cell(std::string_view text) : value(std::string(text)) {}
  Cell(const char* text) : value(std::string(text)) {}
  template <class T>
  Cell(const std::optional<T>& given) : Cell(given ? Cell(*given) : Cell()) {}

  const std::string* text() const { return std::get_if<std::string>(&value); }
  /// Of a count, a number or a time, which is given in microseconds.
  std::optional<double> number() const;

  std::variant<std::monostate, bool, std::int64_t, double, Time, std::string> value;
};

inline Cell only_if(bool applies, Cell cell) { return applies ? std::move(cell) : Cell(); }

/// How a reader is shown a number. Times are given in microseconds, and shares from 0 to 1.
enum class Unit : std::uint8_t { kText, kNumber, kTime, kShare, kChange, kBytes };

struct Column {
  template <std::convertible_to<std::string_view> Name>
  Column(const Name& heading, Unit shown_as = Unit::kText, bool with_bars = false)
      : name(heading), unit(shown_as), bars(with_bars) {}
  Column(std::string_view heading, const char* number_format)
      : name(heading), unit(Unit::kNumber), format(number_format) {}

  std::string name;
  Unit unit;
  bool bars = false;  ///< The page draws each number as a bar too, against the column's largest.
  /// Such as "{:.3f}": how lines of text write its numbers and times. Counts are always whole.
  std::string_view format;
};

struct Table {
  using Row = std::vector<Cell>;
  struct Field {
    Column column;
    Cell cell;
  };

  /// For a wide table: a row with each cell beside its column. The first row sets the columns.
  void add_fields(std::vector<Field> fields);
  /// The first columns under other names, without the rest.
  Table renamed(const std::vector<std::string>& names) const;

  std::string title;
  std::vector<Column> columns;
  std::vector<Row> rows;  ///< Each has a cell for every column.
};

/// `number` in a format such as "{:.3f}".
std::string number_text(double number, std::string_view format);

}  // namespace astra
