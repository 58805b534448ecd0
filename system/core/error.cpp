#include "system/core/error.h"

#include <fmt/core.h>

#include <algorithm>

namespace astra {
namespace {

std::string located(const Location& where, const std::string& text) {
  if (where.file.empty()) return text;
  if (where.line == 0) return fmt::format("{}: {}", where.file, text);
  return fmt::format("{}:{}: {}", where.file, where.line, text);
}

/// Nobody reads more than the first thousand, and each new text is compared with all the others.
void add_once(std::vector<std::string>& texts, const std::string& text) {
  constexpr std::size_t kMostNotes = 1000;
  if (texts.size() > kMostNotes || std::ranges::find(texts, text) != texts.end()) return;
  texts.push_back(texts.size() < kMostNotes
                      ? text
                      : fmt::format("there are more than these {}; mend them first", kMostNotes));
}

}  // namespace

InputError::InputError(const Location& where, const std::string& message)
    : std::runtime_error(located(where, message)),
      where_(where),
      place_length_(located(where, "").size()) {}

void Notes::warn(const std::string& text) { add_once(warnings_, text); }
void Notes::warn(const Location& where, const std::string& text) { warn(located(where, text)); }
void Notes::assume(const std::string& text) { add_once(assumptions_, text); }

}  // namespace astra
