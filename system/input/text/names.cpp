#include "system/input/text/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "system/input/text/text_input.h"

namespace astra {
namespace {

bool is_joiner(char c) { return c == '-' || c == '_'; }

/// The Levenshtein distance.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (lower_case(letter) == lower_case(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string_view> split_names(std::string_view list) {
  std::vector<std::string_view> names;
  while (!list.empty()) {
    const std::size_t end = std::min(list.find_first_of(",+; \t"), list.size());
    if (end > 0) names.push_back(list.substr(0, end));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return names;
}

bool same_name(std::string_view a, std::string_view b) {
  if (a == b) return true;
  const auto ends_in_letter = [](std::string_view name) {
    return !name.empty() && !is_joiner(name.back());
  };
  if (ends_in_letter(a) && ends_in_letter(b) && lower_case(a.back()) != lower_case(b.back()))
    return false;
  for (std::size_t i = 0, j = 0;; ++i, ++j) {
    while (i < a.size() && is_joiner(a[i])) ++i;
    while (j < b.size() && is_joiner(b[j])) ++j;
    if (i == a.size() || j == b.size()) return i == a.size() && j == b.size();
    if (lower_case(a[i]) != lower_case(b[j])) return false;
  }
}

std::optional<std::string_view> nearest_name(std::string_view given,
                                             const std::vector<std::string_view>& known) {
  std::optional<std::string_view> nearest;
  std::size_t best = std::max<std::size_t>(2, given.size() / 2) + 1;
  for (const std::string_view name : known) {
    if (given.size() >= name.size() + best) continue;
    const std::size_t distance = edit_distance(given, name);
    if (distance < best) {
      best = distance;
      nearest = name;
    }
  }
  return nearest;
}

void unknown_name(std::string_view what, std::string_view given,
                  const std::vector<std::string_view>& known, const Location& where) {
  const auto nearest = nearest_name(given, known);
  throw InputError(where,
                   fmt::format("unknown {} {}; {} one of: {}", what, in_quotes(given),
                               nearest ? fmt::format("did you mean '{}'? Use", *nearest) : "use",
                               fmt::join(known, ", ")));
}

}  // namespace astra
