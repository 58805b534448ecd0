#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "astra/report/table/formats.h"
#include "astra/report/text/text_output.h"

namespace astra {
namespace {

std::string quoted_for_json(const std::string& text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  return std::ranges::all_of(text, is_plain) ? '"' + text + '"' : json_string(text);
}

/// As JSON writes it. CSV differs only in its texts.
std::string literal(const Cell& cell, std::string_view number_format, std::string_view absent) {
  if (const auto* text = cell.text()) return quoted_for_json(*text);
  if (const auto* flag = std::get_if<bool>(&cell.value)) return *flag ? "true" : "false";
  if (const auto* count = std::get_if<std::int64_t>(&cell.value)) return fmt::to_string(*count);
  const std::optional<double> number = cell.number();
  if (!number) return std::string(absent);
  return number_format.empty() ? Json(*number).dump() : number_text(*number, number_format);
}

}  // namespace

CsvWriter::CsvWriter(std::vector<Column> columns, std::string_view number_format)
    : columns_(std::move(columns)) {
  for (Column& column : columns_) {
    if (column.format.empty()) column.format = number_format;
    text_.append(csv_text(column.name)) += ',';
  }
  text_.back() = '\n';
}

void CsvWriter::add(const Table::Row& row) {
  auto column = columns_.begin();
  for (const Cell& cell : row) {
    const std::string_view format = column++->format;
    text_.append(cell.text() != nullptr ? csv_text(*cell.text()) : literal(cell, format, "")) +=
        ',';
  }
  text_.back() = '\n';
}

std::string csv_of(const Table& table, std::string_view number_format) {
  CsvWriter csv(table.columns, number_format);
  for (const Table::Row& row : table.rows) csv.add(row);
  return csv.finish();
}

void to_json(Json& json, const Cell& cell) {
  if (const auto* text = cell.text()) {
    json = *text;
  } else if (const auto* flag = std::get_if<bool>(&cell.value)) {
    json = *flag;
  } else if (const auto* count = std::get_if<std::int64_t>(&cell.value)) {
    json = *count;
  } else if (const auto number = cell.number()) {
    json = *number;
  }
}

void to_json(Json& json, const Table& table) {
  json = Json::array();
  for (const Table::Row& row : table.rows) {
    Json& object = json.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) object[table.columns[i].name] = row[i];
  }
}

std::string json_object(const std::vector<Column>& columns, const Table::Row& row,
                        std::string_view number_format, std::string_view absent) {
  std::string object = "{";
  for (std::size_t i = 0; i < row.size(); ++i) {
    object.append(i == 0 ? "" : ", ").append(quoted_for_json(columns[i].name)).append(": ");
    object += literal(row[i], number_format, absent);
  }
  return std::move(object += '}');
}

}  // namespace astra
