#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "system/core/error.h"

namespace astra {

/// One line of a table of choices.
template <class T>
struct Named {
  std::string_view name;
  T value;
};

/// Whether two names are equal but for letter case, '-' and '_'.
bool same_name(std::string_view a, std::string_view b);

/// The names in a list, which commas, plus signs, semicolons or spaces divide.
std::vector<std::string_view> split_names(std::string_view list);

/// The one of `known` that `given` is most like, if it could be a slip for it.
std::optional<std::string_view> nearest_name(std::string_view given,
                                             const std::vector<std::string_view>& known);

/// Throws the error for a `given` name that is not among the `known` ones.
[[noreturn]] void unknown_name(std::string_view what, std::string_view given,
                               const std::vector<std::string_view>& known, const Location& where);

template <class Table>
std::vector<std::string_view> names_in(const Table& table) {
  std::vector<std::string_view> names;
  for (const auto& entry : table) names.push_back(entry.name);
  return names;
}

template <class Table>
auto find_named(const Table& table, std::string_view name)
    -> std::optional<decltype(table[0].value)> {
  for (const auto& entry : table) {
    if (same_name(entry.name, name)) return entry.value;
  }
  return std::nullopt;
}

/// The value called `name`. `what` says what kind of thing it is, for the error.
template <class Table>
auto choose(const Table& table, std::string_view name, std::string_view what,
            const Location& where = {}) {
  if (const auto value = find_named(table, name)) return *value;
  unknown_name(what, name, names_in(table), where);
}

template <class Table, class T>
std::string_view name_of(const Table& table, T value) {
  for (const auto& entry : table) {
    if (entry.value == value) return entry.name;
  }
  throw std::logic_error("a value is missing from its table of names");
}

}  // namespace astra
