#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "astra/report/table/formats.h"
#include "astra/report/text/text_output.h"
#include "system/input/text/quantity.h"

namespace astra {
namespace {

using TextLine = std::vector<std::string>;

std::string shown(const Cell& cell, const Column& column, std::string_view absent) {
  if (const auto* text = cell.text()) return terminal_text(*text);
  if (const auto* count = std::get_if<std::int64_t>(&cell.value)) return fmt::to_string(*count);
  const std::optional<double> number = cell.number();
  if (!number) return std::string(absent);
  if (!column.format.empty()) return number_text(*number, column.format);
  if (const auto* time = std::get_if<Time>(&cell.value)) return readable(*time);
  if (column.unit == Unit::kShare) return fmt::format("{:.1f}%", 100 * *number);
  if (column.unit == Unit::kChange) return fmt::format("{:+.1f}%", 100 * *number);
  return fmt::format("{:g}", *number);
}

/// The heading, and then the rows.
std::vector<TextLine> text_lines(const Table& table, std::string_view absent) {
  std::vector<TextLine> lines(1);
  for (const Column& column : table.columns) lines[0].push_back(terminal_text(column.name));
  for (const Table::Row& row : table.rows) {
    TextLine& line = lines.emplace_back();
    for (const Cell& cell : row) line.push_back(shown(cell, table.columns[line.size()], absent));
  }
  return lines;
}

}  // namespace

std::string aligned(const Table& table, std::size_t indent) {
  if (table.rows.empty()) return "";
  const std::vector<TextLine> cells = text_lines(table, "");
  std::vector<std::string> lines(cells.size(), std::string(indent, ' '));
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    std::size_t width = 0;
    for (std::size_t row = 1; row < cells.size(); ++row) {
      width = std::max(width, cells[row][column].size());
    }
    if (width == 0) continue;
    width = std::max(width, cells[0][column].size());
    const char* format = table.columns[column].unit == Unit::kText ? "{:<{}}  " : "{:>{}}  ";
    for (std::size_t row = 0; row < cells.size(); ++row) {
      lines[row] += fmt::format(fmt::runtime(format), cells[row][column], width);
    }
  }
  std::string text;
  for (const std::string& line : lines) {
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string laid_out(const Table& table, const LineLayout& layout) {
  std::vector<TextLine> lines = text_lines(table, layout.absent);
  std::string text;
  for (std::size_t i = layout.has_heading ? 0 : 1; i < lines.size(); ++i) {
    if (i > 0) lines[i][0].insert(0, layout.indent, ' ');
    fmt::dynamic_format_arg_store<fmt::format_context> cells;
    for (const std::string& cell : lines[i]) cells.push_back(cell);
    text += fmt::vformat(layout.pattern, cells) + '\n';
  }
  return text;
}

}  // namespace astra
