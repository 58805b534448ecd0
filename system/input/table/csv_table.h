#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "system/input/text/text_input.h"

namespace astra {

/// A CSV file. Every row has a cell for each column.
struct CsvTable {
  struct Row {
    int line = 0;
    std::vector<std::string> cells;
  };

  Location header;
  std::vector<std::string> columns;  ///< As the file spells them.
  std::vector<Row> rows;

  /// Names match but for letter case, spaces, '-' and '_'.
  std::optional<std::size_t> column(std::string_view name) const;
  /// Fills the column `name`, which goes last if it is new, with one of `cells` for each row.
  void set_column(std::string_view name, std::vector<std::string> cells);
};

/// Reads cells that commas, semicolons or tabs divide, with quotes as in RFC 4180. The header is
/// the first line that names one of the `expected` columns, and what lies above it is a title.
/// Blank lines and '#' comments are left out. Between semicolons, "1,5" is 1.5.
CsvTable read_csv_table(const TextFile& file, const std::vector<std::string_view>& expected,
                        Notes& notes);

/// Whether `read_csv_table` would find a header.
bool has_csv_header(const TextFile& file, const std::vector<std::string_view>& expected);

/// One row's cells by the name of their column. A cell is absent if the column is, or if it is
/// empty or holds a mark such as "n/a". One of the wrong kind gives an InputError with its line.
class CsvCells {
 public:
  CsvCells(const CsvTable& table, const CsvTable::Row& row) : table_(table), row_(row) {}

  Location location() const { return {table_.header.file, row_.line}; }

  /// Empty if absent.
  std::string_view text(std::string_view column) const;
  std::optional<double> number(std::string_view column, double least, double most) const;
  std::optional<int> integer(std::string_view column, int least, int most) const;

 private:
  const CsvTable& table_;
  const CsvTable::Row& row_;
};

/// Gathers the warnings of many rows, so that each is given once, at its first row.
class RowWarnings {
 public:
  void add(const Location& where, const Notes& of_row);
  void pass_to(Notes& notes) const;

 private:
  struct Warning {
    Location first;
    std::string text;
    int rows = 0;
  };

  std::vector<Warning> warnings_;
  std::map<std::string, std::size_t> index_;
};

}  // namespace astra
