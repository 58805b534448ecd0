#include "system/input/input_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "system/input/yaml_input.h"

namespace astra {
namespace {

using Kind = InputTree::Kind;

InputTree tree_of(std::string key, const JsonValue& source) {
  InputTree tree{std::move(key), source};
  if (source.kind() == JsonValue::Kind::kObject) {
    for (const auto& [name, member] : source.members()) tree.parts.push_back(tree_of(name, member));
  } else if (source.kind() == JsonValue::Kind::kList) {
    tree.kind = Kind::kList;
    for (const JsonValue& item : source.items()) tree.parts.push_back(tree_of("", item));
  } else {
    tree.kind = source.kind() == JsonValue::Kind::kNull ? Kind::kNull : Kind::kValue;
    tree.json = source.json();
  }
  return tree;
}

void write_lines(const InputTree& tree, const std::string& indent, const std::string& key,
                 std::string_view comma, WrittenTree& written) {
  const auto line = [&](std::string_view start, std::string_view text, std::string_view end) {
    written.json += fmt::format("{}{}{}{}\n", indent, start, text, end);
    written.sources.push_back(tree.source);
  };
  if (!tree.json.empty()) return line(key, tree.json, comma);
  const bool object = tree.kind == Kind::kObject;
  line(key, object ? "{" : "[", "");
  for (const InputTree& part : tree.parts) {
    write_lines(part, indent + "  ", object ? JsonValue::quoted(part.key) + ": " : "",
                &part == &tree.parts.back() ? "" : ",", written);
  }
  line("", object ? "}" : "]", comma);
}

}  // namespace

const InputTree* InputTree::find(std::string_view name) const {
  const auto found = std::ranges::find_if(parts, [&](const InputTree& part) {
    return same_name(part.key, name) && part.kind != Kind::kNull;
  });
  return found == parts.end() ? nullptr : &*found;
}

std::vector<InputTree> InputTree::entries() const {
  return kind == Kind::kList ? parts : std::vector{*this};
}

InputTree read_input_tree(const TextFile& file) { return tree_of("", parse_json_or_yaml(file)); }

void overlay(InputTree& object, const InputTree& part) {
  const auto old = std::ranges::find_if(
      object.parts, [&](const InputTree& other) { return same_name(other.key, part.key); });
  if (old == object.parts.end()) {
    if (part.kind != Kind::kNull) object.parts.push_back(part);
  } else if (part.kind == Kind::kNull) {
    object.parts.erase(old);
  } else if (part.kind == Kind::kObject && old->kind == Kind::kObject) {
    old->source = part.source;
    for (const InputTree& inner : part.parts) overlay(*old, inner);
  } else {
    *old = part;
  }
}

WrittenTree write_tree(const InputTree& tree) {
  WrittenTree written;
  write_lines(tree, "", "", "", written);
  return written;
}

}  // namespace astra
