#pragma once

#include <string>
#include <string_view>

#include "system/core/error.h"

namespace astra {

/// The parts of an iteration that are captured as CUDA graphs, each of which is then one launch.
struct GraphScope {
  bool attention = false;  ///< Or whatever else mixes a layer's tokens.
  bool mlp = false;        ///< A dense layer's.
  bool router = false;   ///< With the shared experts, and the sorting of tokens for their dispatch.
  bool experts = false;  ///< The whole of an expert layer's MLP.
  bool iteration = false;  ///< Every forward and backward pass, in one graph.

  bool operator==(const GraphScope&) const = default;
};

/// "none", "full", "layers", or a list of Megatron's scopes, such as "attn,moe_router".
GraphScope parse_graph_scope(std::string_view text, const Location& where = {});
std::string graph_scope_text(const GraphScope& scope);

}  // namespace astra
