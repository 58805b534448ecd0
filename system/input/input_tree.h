#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "system/input/json_input.h"

namespace astra {

/// Values from JSON or YAML files that can be put together anew, and still know where each came
/// from.
struct InputTree {
  enum class Kind : std::uint8_t { kNull, kValue, kList, kObject };

  std::string key;  ///< Empty unless it is in an object.
  JsonValue source;
  Kind kind = Kind::kObject;
  std::string json;  ///< Of a single value.
  std::vector<InputTree> parts;

  /// As `JsonValue::find`.
  const InputTree* find(std::string_view name) const;
  /// A list's entries; or itself, if it is no list.
  std::vector<InputTree> entries() const;
};

/// Reads JSON or YAML, as `parse_json_or_yaml` does.
InputTree read_input_tree(const TextFile& file);

/// Puts `part` into `object`, in place of any with its key. Two objects merge, and null removes.
void overlay(InputTree& object, const InputTree& part);

struct WrittenTree {
  std::string json;
  std::vector<JsonValue> sources;  ///< Of each line.
};

WrittenTree write_tree(const InputTree& tree);

}  // namespace astra
