#pragma once

#include <string>

#include "tests/support.h"

namespace astra::test {

/// A fabric of H100s, from its other JSON keys.
inline Topology generated(const std::string& keys) {
  return topology(R"({"gpu": "H100", )" + keys + "}");
}

}  // namespace astra::test
