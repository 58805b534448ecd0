#include "astra/report/sections/fleet_format.h"

#include "astra/measured/fleet/fleet.h"
#include "astra/report/table/formats.h"

namespace astra {

// Adding 0 turns -0 into 0.
Cell figure_cell(double figure) { return only_if(is_figure(figure), figure + 0.0); }

Table::Row with_figures(Table::Row row, const std::vector<double>& figures) {
  for (const double figure : figures) row.push_back(figure_cell(figure));
  return row;
}

std::string json_lines(const Table& table, std::string_view absent) {
  std::string text;
  for (const Table::Row& row : table.rows) {
    text += json_object(table.columns, row, kFleetNumberFormat, absent) + '\n';
  }
  return text;
}

std::string json_list(const Table& table, std::string_view absent) {
  std::string text;
  for (const Table::Row& row : table.rows) {
    text += (text.empty() ? "[\n  " : ",\n  ") +
            json_object(table.columns, row, kFleetNumberFormat, absent);
  }
  return text.empty() ? "[]" : text + "\n]";
}

}  // namespace astra
