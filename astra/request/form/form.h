#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "astra/request/form/field.h"
#include "system/input/json/json_input.h"

namespace astra {

/// The words of a command line that follow no flag.
struct Operands {
  std::size_t most = 0;
  std::vector<std::string> words;
};

/// The fields that a request offers, under the headings of its help. It refers to a request that
/// is not const, and whoever has a user's input fills the request through it.
struct Form {
  struct Section {
    std::string_view title;
    FieldList fields;
  };

  std::vector<Section> sections;
  Operands* operands = nullptr;

  std::vector<AnyField*> fields() const;
  /// Null if none has this long name.
  AnyField* find(std::string_view name) const;
  /// Throws the InputError for an option, as it was `written`, that the form does not have.
  [[noreturn]] void refuse_unknown(std::string_view written, const Location& where = {}) const;
};

/// A value in a file, as a command line would give it: a list is joined by commas.
std::string as_written(const JsonValue& value);

}  // namespace astra
