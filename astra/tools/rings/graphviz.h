#pragma once

#include <string>

namespace astra {

/// The picture that Graphviz's `dot` makes of a graph, in a format such as "svg". Throws a RunError
/// if `dot` is not on the PATH, or fails.
std::string render_with_dot(const std::string& graph, const std::string& format);

}  // namespace astra
