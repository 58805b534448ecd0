#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

namespace astra {

/// Checks the rules in a chain such as `need(...) && need(...)`. A sweep checks very many plans, so
/// the rule that fails is put into words only if there is a `reason` to hold them.
struct Requirement {
  std::string* reason = nullptr;

  template <class... Values>
  bool operator()(bool holds, fmt::format_string<Values...> otherwise, Values&&... values) const {
    if (!holds && reason != nullptr) {
      *reason = fmt::format(otherwise, std::forward<Values>(values)...);
    }
    return holds;
  }
};

}  // namespace astra
