#include "workload/training/graph_scope.h"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "system/input/text/names.h"

namespace astra {
namespace {

constexpr auto kWholeScopes = std::to_array<Named<GraphScope>>(
    {{"none", {}},
     {"full", {.iteration = true}},
     {"full_iteration", {.iteration = true}},
     {"layers", {.attention = true, .mlp = true, .router = true, .experts = true}}});

/// The first name of each is the one that is written.
constexpr auto kScopeParts =
    std::to_array<Named<bool GraphScope::*>>({{"attn", &GraphScope::attention},
                                              {"mlp", &GraphScope::mlp},
                                              {"moe_router", &GraphScope::router},
                                              {"moe", &GraphScope::experts},
                                              {"moe_preprocess", &GraphScope::router},
                                              {"mamba", &GraphScope::attention}});

}  // namespace

GraphScope parse_graph_scope(std::string_view text, const Location& where) {
  if (const auto whole = find_named(kWholeScopes, text)) return *whole;
  std::vector<std::string_view> known = names_in(kWholeScopes);
  for (const auto& part : kScopeParts) known.push_back(part.name);
  GraphScope scope;
  for (const std::string_view name : split_names(text)) {
    const auto part = find_named(kScopeParts, name);
    if (!part) unknown_name("scope of CUDA graphs", name, known, where);
    scope.** part = true;
  }
  if (scope == GraphScope()) unknown_name("scope of CUDA graphs", text, known, where);
  return scope;
}

std::string graph_scope_text(const GraphScope& scope) {
  if (scope.iteration) return "full";
  std::vector<std::string_view> names;
  for (const auto& [name, part] : kScopeParts) {
    if (scope.*part && name == name_of(kScopeParts, part)) names.push_back(name);
  }
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, "+"));
}

}  // namespace astra
