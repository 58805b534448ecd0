#include "system/input/json/json_tree.h"

#include <algorithm>

#include "system/input/json/json_builder.h"

namespace astra {
namespace {

bool is_object(const JsonValue& value) { return value.kind() == JsonValue::Kind::kObject; }
bool is_null(const JsonValue& value) { return value.kind() == JsonValue::Kind::kNull; }

std::string indented(const JsonValue& value, const std::string& indent) {
  if (value.kind() < JsonValue::Kind::kList) return value.json();
  const std::string inner = indent + "  ";
  std::string parts;
  const auto add = [&](const std::string& key, const JsonValue& part) {
    parts += (parts.empty() ? "\n" : ",\n") + inner + key + indented(part, inner);
  };
  if (is_object(value)) {
    for (const auto& [key, member] : value.members()) add(JsonValue::quoted(key) + ": ", member);
    return '{' + parts + '\n' + indent + '}';
  }
  for (const JsonValue& item : value.items()) add("", item);
  return '[' + parts + '\n' + indent + ']';
}

}  // namespace

std::optional<JsonValue> find_member(const JsonValue& object, std::string_view key) {
  if (!is_object(object) || !object.find(key)) return std::nullopt;
  for (const auto& [name, member] : object.members()) {
    if (same_name(name, key)) return member;
  }
  return std::nullopt;
}

std::vector<JsonValue> entries_of(const JsonValue& value) {
  return value.kind() == JsonValue::Kind::kList ? value.items() : std::vector{value};
}

JsonValue json_integer(std::int64_t number, const Location& where) {
  JsonBuilder tree(where.file);
  tree.add(JsonValue::Kind::kNumber, std::to_string(number), where.line);
  return tree.value();
}

JsonValue json_object(const std::vector<JsonMember>& members, const Location& where,
                      std::string label) {
  JsonBuilder tree(where.file);
  tree.open(JsonValue::Kind::kObject, where.line);
  for (const auto& [key, member] : members) {
    tree.key(key, where.line);
    tree.copy(member);
  }
  tree.close();
  return tree.value(0, std::move(label));
}

void overlay(std::vector<JsonMember>& members, const JsonMember& change) {
  const JsonValue& value = change.second;
  const auto old = std::ranges::find_if(
      members, [&](const JsonMember& member) { return same_name(member.first, change.first); });
  if (old == members.end()) {
    if (!is_null(value)) members.push_back(change);
  } else if (is_null(value)) {
    members.erase(old);
  } else if (is_object(value) && is_object(old->second)) {
    std::vector<JsonMember> merged = old->second.members();
    for (const JsonMember& inner : value.members()) overlay(merged, inner);
    old->second = json_object(merged, value.location());
  } else {
    *old = change;
  }
}

std::string indented_json(const JsonValue& value) { return indented(value, "") + '\n'; }

}  // namespace astra
