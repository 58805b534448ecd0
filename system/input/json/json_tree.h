#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "system/input/json/json_input.h"

// Taking trees of JSON or YAML values apart, and putting them together anew. Each value keeps its
// file and line.

namespace astra {

using JsonMember = std::pair<std::string, JsonValue>;

/// As `JsonValue::find`, but errors spell the key as the file does, and what is no object simply
/// has no members.
std::optional<JsonValue> find_member(const JsonValue& object, std::string_view key);

/// A list's entries; or the value itself, if it is no list.
std::vector<JsonValue> entries_of(const JsonValue& value);

JsonValue json_integer(std::int64_t number, const Location& where);
/// Errors call it `label`.
JsonValue json_object(const std::vector<JsonMember>& members, const Location& where,
                      std::string label = "the object");

/// Puts `change` among `members`, in place of any with its key. Two objects merge; null removes.
void overlay(std::vector<JsonMember>& members, const JsonMember& change);

/// A value a line, and a newline at the end.
std::string indented_json(const JsonValue& value);

}  // namespace astra
