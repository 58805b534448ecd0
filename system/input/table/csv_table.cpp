#include "system/input/table/csv_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "system/input/table/csv_reader.h"
#include "system/input/text/names.h"
#include "system/input/text/quantity.h"

namespace astra {
namespace {

constexpr std::array kSeparators{',', ';', '\t'};
constexpr std::size_t kLongestTitle = 100;  // Lines.
constexpr auto kUnknownMarks =
    std::to_array<std::string_view>({"-", "?", "n/a", "#n/a", "na", "nan", "null", "unknown"});

bool same_column(std::string_view written, std::string_view name) {
  if (written.find(' ') == std::string_view::npos) return same_name(written, name);
  std::string joined(written);
  std::erase(joined, ' ');
  return same_name(joined, name);
}

/// Takes a row off `text`, and moves `line` past it. A comment has no cells.
CsvTable::Row take_row(CsvReader& reader, std::string_view& text, int& line) {
  CsvTable::Row row{line++};
  if (is_comment(text)) {
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    return row;
  }
  for (const std::string_view cell : reader.take_row(text)) {
    line += static_cast<int>(std::ranges::count(cell, '\n'));
    row.cells.emplace_back(cell);
  }
  return row;
}

/// The separator by which `line` names the most of the `expected` columns, if it names any.
std::optional<char> header_separator(std::string_view line,
                                     const std::vector<std::string_view>& expected) {
  std::optional<char> best;
  std::ptrdiff_t most = 0;
  for (const char separator : kSeparators) {
    CsvReader reader(separator);
    const std::vector<std::string_view>& cells = reader.split(line);
    const auto named = std::ranges::count_if(expected, [&](std::string_view name) {
      return std::ranges::any_of(cells, [&](auto cell) { return same_column(cell, name); });
    });
    if (named > most) best = separator;
    most = std::max(most, named);
  }
  return best;
}

struct TableStart {
  std::string_view text;  ///< From the header on.
  int line;
  char separator;
};

TableStart find_header(const TextFile& file, const std::vector<std::string_view>& expected,
                       Notes& notes) {
  const std::vector<Line> lines = content_lines(file);
  for (std::size_t i = 0; i < std::min(lines.size(), kLongestTitle); ++i) {
    const auto separator = header_separator(lines[i].text, expected);
    if (!separator) continue;
    if (i > 0) notes.warn(file.at(lines[0].number), "what is above the header is taken as a title");
    const std::size_t start = file.text.rfind('\n', lines[i].text.data() - file.text.data()) + 1;
    return {std::string_view(file.text).substr(start), lines[i].number, *separator};
  }
  throw InputError(file.at(lines.empty() ? 1 : lines[0].number),
                   fmt::format("found no header; start with a line that names columns such as {}, "
                               "divided by commas, semicolons or tabs",
                               fmt::join(expected, ", ")));
}

void drop_empty_tail(std::vector<std::string>& cells, std::size_t keep) {
  while (cells.size() > keep && cells.back().empty()) cells.pop_back();
}

void check_columns(const CsvTable& table) {
  if (table.columns.size() > kMostTableColumns) {
    throw InputError(table.header, fmt::format("there are over {} columns; check the line ends",
                                               kMostTableColumns));
  }
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const std::string& name = table.columns[i];
    if (!name.empty() && table.column(name).value_or(i) != i) {
      throw InputError(table.header,
                       fmt::format("two columns are called {}; keep one", in_quotes(name)));
    }
  }
}

void use_decimal_point(std::string& cell) {
  std::string pointed = cell;
  std::ranges::replace(pointed, ',', '.');
  if (to_number(pointed)) cell = std::move(pointed);
}

}  // namespace

std::optional<std::size_t> CsvTable::column(std::string_view name) const {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (same_column(columns[i], name)) return i;
  }
  return std::nullopt;
}

void CsvTable::set_column(std::string_view name, std::vector<std::string> cells) {
  const std::size_t index = column(name).value_or(columns.size());
  if (index == columns.size()) columns.emplace_back(name);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].cells.resize(columns.size());
    rows[i].cells[index] = std::move(cells.at(i));
  }
}

bool has_csv_header(const TextFile& file, const std::vector<std::string_view>& expected) {
  std::vector<Line> lines = content_lines(file);
  lines.resize(std::min(lines.size(), kLongestTitle));
  return std::ranges::any_of(
      lines, [&](const Line& line) { return header_separator(line.text, expected).has_value(); });
}

CsvTable read_csv_table(const TextFile& file, const std::vector<std::string_view>& expected,
                        Notes& notes) {
  auto [rest, line, separator] = find_header(file, expected, notes);
  CsvReader reader(separator);
  const CsvTable::Row header = take_row(reader, rest, line);
  CsvTable table{file.at(header.line), header.cells};
  drop_empty_tail(table.columns, 0);
  check_columns(table);
  const std::size_t width = table.columns.size();
  if (width * std::ranges::count(file.text, '\n') > kMostTableCells) {
    throw InputError(table.header, fmt::format("the table passes the limit of {} cells; split it",
                                               kMostTableCells));
  }
  RowWarnings warnings;
  while (!rest.empty()) {
    CsvTable::Row row = take_row(reader, rest, line);
    const Location where = file.at(row.line);
    if (reader.in_open_quote()) throw InputError(where, "a quote is never closed; add its end");
    if (std::ranges::all_of(row.cells, &std::string::empty)) continue;
    if (row.cells == header.cells) {
      notes.warn(where, "this line repeats the header, and is left out");
      continue;
    }
    drop_empty_tail(row.cells, width);
    if (row.cells.size() > width) {
      throw InputError(where, fmt::format("this row has {} cells and the header {}; put quotes "
                                          "round a cell that holds the separator",
                                          row.cells.size(), width));
    }
    if (row.cells.size() < width) {
      Notes of_row;
      of_row.warn("the row is shorter than the header; its last cells are taken as empty");
      warnings.add(where, of_row);
      row.cells.resize(width);
    }
    if (separator == ';') std::ranges::for_each(row.cells, use_decimal_point);
    table.rows.push_back(std::move(row));
  }
  warnings.pass_to(notes);
  if (table.rows.empty()) throw InputError(table.header, "no row follows the header; add some");
  return table;
}

std::string_view CsvCells::text(std::string_view column) const {
  const auto index = table_.column(column);
  if (!index) return {};
  const std::string& cell = row_.cells[*index];
  return std::ranges::count(kUnknownMarks, lower_case(cell)) > 0 ? std::string_view() : cell;
}

std::optional<double> CsvCells::number(std::string_view column, double least, double most) const {
  const std::string_view cell = text(column);
  if (cell.empty()) return std::nullopt;
  return parse_number(cell, least, most, column, location());
}

std::optional<int> CsvCells::integer(std::string_view column, int least, int most) const {
  const std::string_view cell = text(column);
  if (cell.empty()) return std::nullopt;
  return static_cast<int>(parse_integer(cell, least, most, column, location()));
}

void RowWarnings::add(const Location& where, const Notes& of_row) {
  for (const std::string& text : of_row.warnings()) {
    const auto [entry, is_new] = index_.try_emplace(text, warnings_.size());
    if (is_new) warnings_.push_back({where, text});
    ++warnings_[entry->second].rows;
  }
}

void RowWarnings::pass_to(Notes& notes) const {
  for (const auto& [first, text, rows] : warnings_) {
    notes.warn(first, rows == 1 ? text : fmt::format("{} ({} rows)", text, rows));
  }
}

}  // namespace astra
