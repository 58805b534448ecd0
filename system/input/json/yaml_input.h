#pragma once

#include "system/input/json/json_input.h"

namespace astra {

/// Reads JSON if the file opens as a JSON object does, and otherwise a mapping in YAML.
/// Either way, each value knows its line.
JsonValue parse_json_or_yaml(const TextFile& file);

}  // namespace astra
