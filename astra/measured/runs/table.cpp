#include "astra/measured/runs/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "system/input/names.h"
#include "system/input/quantity.h"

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

/// Walks through a text, a row at a time. A quoted cell may span lines.
class RowReader {
 public:
  RowReader(std::string_view text, int line, char separator)
      : rest_(text), line_(line), separator_(separator) {}

  bool at_end() const { return rest_.empty(); }
  bool in_open_quote() const { return open_quote_; }

  /// Has no cells for a comment.
  Table::Row next() {
    Table::Row row{line_++};
    if (rest_.starts_with('#')) {
      take_until("\n");
    } else {
      do row.cells.push_back(cell());
      while (skip(separator_));
    }
    skip('\n');
    return row;
  }

 private:
  bool skip(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view ends) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string cell() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    std::string text;
    for (bool doubled = false; skip('"'); doubled = true) {
      if (doubled) text += '"';
      text += take_until("\"");
      open_quote_ = !skip('"');
    }
    line_ += static_cast<int>(std::ranges::count(text, '\n'));
    text += take_until(std::string{separator_, '\n'});
    return std::string(trim(text));
  }

  std::string_view rest_;
  int line_;
  char separator_;
  bool open_quote_ = false;
};

/// The separator by which `line` names the most of the `expected` columns, if it names any.
std::optional<char> header_separator(std::string_view line,
                                     const std::vector<std::string_view>& expected) {
  std::optional<char> best;
  std::ptrdiff_t most = 0;
  for (const char separator : kSeparators) {
    Table candidate;
    candidate.columns = RowReader(line, 0, separator).next().cells;
    const auto named = std::ranges::count_if(
        expected, [&](std::string_view name) { return candidate.column(name).has_value(); });
    if (named > most) best = separator;
    most = std::max(most, named);
  }
  return best;
}

/// A reader that stands at the header, and the separator that it found.
std::pair<RowReader, char> find_header(const TextFile& file,
                                       const std::vector<std::string_view>& expected,
                                       Notes& notes) {
  const std::vector<Line> lines = content_lines(file);
  for (std::size_t i = 0; i < std::min(lines.size(), kLongestTitle); ++i) {
    const auto separator = header_separator(lines[i].text, expected);
    if (!separator) continue;
    if (i > 0) notes.warn(file.at(lines[0].number), "what is above the header is taken as a title");
    const std::size_t start = file.text.rfind('\n', lines[i].text.data() - file.text.data()) + 1;
    return {{std::string_view(file.text).substr(start), lines[i].number, *separator}, *separator};
  }
  throw InputError(file.at(lines.empty() ? 1 : lines[0].number),
                   fmt::format("found no header; start with a line that names columns such as {}, "
                               "divided by commas, semicolons or tabs",
                               fmt::join(expected, ", ")));
}

void drop_empty_tail(std::vector<std::string>& cells, std::size_t keep) {
  while (cells.size() > keep && cells.back().empty()) cells.pop_back();
}

void check_columns(const Table& table) {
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

std::optional<std::size_t> Table::column(std::string_view name) const {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (same_column(columns[i], name)) return i;
  }
  return std::nullopt;
}

void Table::set_column(std::string_view name, std::vector<std::string> cells) {
  const std::size_t index = column(name).value_or(columns.size());
  if (index == columns.size()) columns.emplace_back(name);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].cells.resize(columns.size());
    rows[i].cells[index] = std::move(cells.at(i));
  }
}

bool has_header(const TextFile& file, const std::vector<std::string_view>& expected) {
  std::vector<Line> lines = content_lines(file);
  lines.resize(std::min(lines.size(), kLongestTitle));
  return std::ranges::any_of(
      lines, [&](const Line& line) { return header_separator(line.text, expected).has_value(); });
}

Table read_table(const TextFile& file, const std::vector<std::string_view>& expected,
                 Notes& notes) {
  auto [reader, separator] = find_header(file, expected, notes);
  const Table::Row header = reader.next();
  Table table{file.at(header.line), header.cells};
  drop_empty_tail(table.columns, 0);
  check_columns(table);
  const std::size_t width = table.columns.size();
  if (width * std::ranges::count(file.text, '\n') > kMostTableCells) {
    throw InputError(table.header, fmt::format("the table passes the limit of {} cells; split it",
                                               kMostTableCells));
  }
  RowWarnings warnings;
  while (!reader.at_end()) {
    Table::Row row = reader.next();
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

std::string_view Cells::text(std::string_view column) const {
  const auto index = table_.column(column);
  if (!index) return {};
  const std::string& cell = row_.cells[*index];
  return std::ranges::count(kUnknownMarks, lower_case(cell)) > 0 ? std::string_view() : cell;
}

std::optional<double> Cells::number(std::string_view column, double least, double most) const {
  const std::string_view cell = text(column);
  if (cell.empty()) return std::nullopt;
  return parse_number(cell, least, most, column, location());
}

std::optional<int> Cells::integer(std::string_view column, int least, int most) const {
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
