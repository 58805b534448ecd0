#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "system/input/table/csv_table.h"
#include "system/input/text/names.h"
#include "system/input/text/quantity.h"
#include "workload/model/model.h"

namespace astra {

/// The cells of a training run's row. Warns wherever it has to guess.
class TrainingCells {
 public:
  static constexpr int kMostWidth = 1 << 22;
  static constexpr int kMostDegree = 1 << 12;

  static constexpr auto kSwitches = std::to_array<Named<bool>>({{"1", true},
                                                                {"true", true},
                                                                {"yes", true},
                                                                {"on", true},
                                                                {"0", false},
                                                                {"false", false},
                                                                {"no", false},
                                                                {"off", false},
                                                                {"none", false}});

  /// For a word that we do not know: the first of these that it contains says which of ours is
  /// nearest.
  using Hint = Named<std::string_view>;

  TrainingCells(const CsvCells& cells, Notes& notes) : cells_(cells), notes_(notes) {}

  /// Tables write 0 for what is not used.
  std::optional<int> count(std::string_view column, int most) const {
    const auto value = cells_.integer(column, 0, most);
    return value == 0 ? std::nullopt : value;
  }

  /// From the first of the `columns` that has it.
  std::optional<int> count(std::initializer_list<const char*> columns, int most) const {
    for (const char* column : columns) {
      if (const auto value = count(column, most)) return value;
    }
    return std::nullopt;
  }

  int count_or_assume(std::string_view column, int most, std::int64_t usual) const {
    if (const auto value = count(column, most)) return *value;
    usual = std::clamp<std::int64_t>(usual, 1, most);
    notes_.warn(fmt::format("{} is not given; assuming {}", column, usual));
    return static_cast<int>(usual);
  }

  bool flag(std::string_view column, bool usual) const {
    const std::string_view text = cells_.text(column);
    if (text.empty()) return usual;
    if (const auto value = find_named(kSwitches, text)) return *value;
    if (const auto number = to_number(text)) return *number != 0;
    warn_unknown(column, "1");
    return true;
  }

  void warn_unknown(std::string_view column, std::string_view taken) const {
    const std::string_view text = cells_.text(column);
    notes_.warn(text.empty() ? fmt::format("{} is not given; assuming {}", column, taken)
                             : fmt::format("{} {} is unknown; taking it as {}", column,
                                           in_quotes(text), taken));
  }

  template <class Hints>
  std::string_view hinted(std::string_view column, const Hints& hints,
                          std::string_view otherwise = "") const {
    const std::string text = lower_case(cells_.text(column));
    const auto hint = std::ranges::find_if(
        hints, [&](const Hint& entry) { return text.find(entry.name) != std::string::npos; });
    const std::string_view nearest = hint == hints.end() ? otherwise : hint->value;
    warn_unknown(column, nearest);
    return nearest;
  }

  template <class Table, class Hints, class T>
  void read_choice(std::string_view column, const Table& table, const Hints& hints,
                   T& value) const {
    const std::string_view text = cells_.text(column);
    if (text.empty()) return;
    const auto known = find_named(table, text);
    value = known ? *known : choose(table, hinted(column, hints), column);
  }

 protected:
  const CsvCells& cells_;
  Notes& notes_;
};

/// The model that a row's columns describe.
Model read_model_columns(const TrainingCells& cells);

}  // namespace astra
