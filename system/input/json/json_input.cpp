#include "system/input/json/json_input.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "system/input/json/json_builder.h"
#include "system/input/text/quantity.h"

namespace astra {

std::string JsonValue::quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

JsonValue::JsonValue(std::shared_ptr<const Document> document, std::size_t index, std::string key)
    : document_(std::move(document)), index_(index), key_(std::move(key)) {}

JsonValue::Kind JsonValue::kind() const { return document_->nodes[index_].kind; }

std::string JsonValue::json() const {
  if (kind() < Kind::kList) return kind() == Kind::kString ? JsonValue::quoted(text()) : text();
  const bool is_object = kind() == Kind::kObject;
  std::string written(1, is_object ? '{' : '[');
  for (const std::size_t part : document_->parts(index_)) {
    if (part > index_ + 1) written += ',';
    if (is_object) written += JsonValue::quoted(document_->nodes[part].key) + ':';
    written += JsonValue(document_, part, "").json();
  }
  return written += is_object ? '}' : ']';
}

Location JsonValue::location() const { return document_->location(index_); }

void JsonValue::refuse(const std::string& message) const { throw InputError(location(), message); }

void JsonValue::require(bool holds, std::string_view wanted) const {
  if (!holds) refuse(fmt::format("{} is {}; write {}", key_, in_quotes(json()), wanted));
}

void JsonValue::allow_keys(const std::vector<std::string_view>& known) const {
  require(kind() == Kind::kObject, "an object in braces");
  const auto is_known = [&](std::string_view key) {
    return std::ranges::any_of(known, [&](auto name) { return same_name(name, key); });
  };
  // A first line that opens with a known key is more likely that key mistyped than a title.
  const std::string_view title = document_->title;
  const std::string_view word = title.substr(0, title.find_first_of(" \t=:"));
  if (index_ == 0 && is_known(word)) {
    throw InputError({location().file, document_->title_line},
                     fmt::format("{} is a key; put it with the others and a colon after it, or "
                                 "start this line with # if it is a title",
                                 in_quotes(word)));
  }
  for (const std::size_t part : document_->parts(index_)) {
    const std::string& key = document_->nodes[part].key;
    if (!is_known(key)) unknown_name("key", key, known, document_->location(part));
  }
}

void JsonValue::allow_schema(int newest) const {
  const auto schema = find("schema");
  if (schema && schema->integer(1, INT32_MAX) > newest) {
    schema->refuse(fmt::format("this file has schema {}, and this simai reads up to {}; upgrade it",
                               schema->text(), newest));
  }
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  require(kind() == Kind::kObject, "an object in braces");
  const auto& nodes = document_->nodes;
  for (std::size_t part = index_ + 1; part < nodes[index_].end; part = nodes[part].end) {
    if (same_name(nodes[part].key, key) && nodes[part].kind != Kind::kNull) {
      return JsonValue(document_, part, fmt::format("\"{}\"", key));
    }
  }
  return std::nullopt;
}

JsonValue JsonValue::operator[](std::string_view key) const {
  if (auto value = find(key)) return *value;
  refuse(fmt::format("{} lacks the key \"{}\"; add it", key_, key));
}

std::vector<JsonValue> JsonValue::items() const {
  require(kind() == Kind::kList, "a list in square brackets");
  std::vector<JsonValue> items;
  for (const std::size_t part : document_->parts(index_)) {
    items.push_back({document_, part, "an entry of " + key_});
  }
  return items;
}

std::vector<std::pair<std::string, JsonValue>> JsonValue::members() const {
  require(kind() == Kind::kObject, "an object in braces");
  std::vector<std::pair<std::string, JsonValue>> members;
  for (const std::size_t part : document_->parts(index_)) {
    const std::string& key = document_->nodes[part].key;
    members.emplace_back(key, JsonValue(document_, part, in_quotes(key)));
  }
  return members;
}

std::string JsonValue::text() const {
  require(kind() < Kind::kList, "a single value");
  return document_->nodes[index_].text;
}

bool JsonValue::boolean() const {
  require(kind() == Kind::kBoolean, "true or false");
  return text() == "true";
}

template <class Parser>
auto JsonValue::parsed(const Parser& parser) const {
  const std::string written = text();
  try {
    return parser(written);
  } catch (const InputError& error) {
    refuse(error.reason());
  }
}

double JsonValue::number(double least, double most) const {
  return parsed([&](std::string_view text) { return parse_number(text, least, most, key_); });
}

int JsonValue::integer(int least, int most) const {
  return static_cast<int>(
      parsed([&](std::string_view text) { return parse_integer(text, least, most, key_); }));
}

Rate JsonValue::rate() const {
  return parsed([&](std::string_view text) { return parse_rate(text, key_); });
}

Time JsonValue::time() const {
  return parsed([&](std::string_view text) { return parse_time(text, key_); });
}

Bytes JsonValue::size() const {
  return parsed([&](std::string_view text) { return parse_size(text, key_); });
}

}  // namespace astra
