#include "workload/model/hugging_face/config.h"

#include <algorithm>
#include <boost/range/adaptor/reversed.hpp>

#include "system/input/text/quantity.h"

namespace astra::hugging_face {
namespace {

using Kind = JsonValue::Kind;

std::optional<JsonValue> follow(const JsonValue& object, std::string_view path) {
  const std::size_t dot = path.find('.');
  std::optional<JsonValue> value = object.find(path.substr(0, dot));
  if (!value || dot == std::string_view::npos) return value;
  return value->kind() == Kind::kObject ? follow(*value, path.substr(dot + 1)) : std::nullopt;
}

}  // namespace

Config::Config(const JsonValue& file, JsonValue defaults)
    : objects_{file}, defaults_(std::move(defaults)) {
  for (const auto* key : {"attn_config", "ffn_config", "rope_scaling", "rope_parameters",
                          "sparse_attention_config"}) {
    if (const auto group = file.find(key)) objects_.push_back(*group);
  }
  for (const auto& [key, value] : file.members()) {
    if (value.kind() == Kind::kNull) nulls_.push_back(key);
  }
}

Config Config::of_layer(int layer) const {
  Config own = *this;
  own.layer_ = layer;
  if (const auto block = own.item({"block_configs"})) own.objects_.push_back(*block);
  if (const auto overrides = given({"per_layer_config"})) {
    for (const auto& [index, keys] : overrides->members()) {
      if (to_number(index) == layer) own.objects_.push_back(keys);
    }
  }
  return own;
}

std::optional<JsonValue> Config::given(Keys keys) const {
  for (const std::string_view key : keys) {
    for (const JsonValue& object : boost::adaptors::reverse(objects_)) {
      if (auto value = follow(object, key)) return value;
    }
  }
  return std::nullopt;
}

std::optional<JsonValue> Config::find(Keys keys) const {
  if (auto value = given(keys)) return value;
  for (const std::string_view key : keys) {
    if (std::ranges::count(nulls_, key) > 0) continue;
    if (auto value = defaults_.find(key)) return value;
  }
  return std::nullopt;
}

std::optional<JsonValue> Config::item(Keys keys) const {
  std::optional<JsonValue> value = find(keys);
  if (!value || value->kind() != Kind::kList) return value;
  const std::vector<JsonValue> items = value->items();
  if (items.empty()) return std::nullopt;
  return items[layer_ % items.size()];
}

std::optional<bool> Config::lists_layer(Keys keys, int first) const {
  const auto list = find(keys);
  if (!list) return std::nullopt;
  if (list->kind() == Kind::kString) {
    const std::vector<int> layers =
        parse_ranges(list->text(), kMostLayers, *keys.begin(), list->location());
    return std::ranges::count(layers, layer_ + first) > 0;
  }
  return std::ranges::any_of(list->items(), [&](const JsonValue& index) {
    return index.integer(0, kMostLayers) == layer_ + first;
  });
}

int Config::size(Keys keys, int most, int fallback) const {
  const auto value = item(keys);
  if (!value && fallback != 0) return fallback;
  return (value ? *value : objects_.front()[*keys.begin()]).integer(1, most);
}

int Config::count(Keys keys, int most) const {
  const auto value = item(keys);
  return value ? value->integer(0, most) : 0;
}

bool Config::flag(Keys keys, bool fallback) const {
  const auto value = item(keys);
  return value ? value->boolean() : fallback;
}

bool Config::ends_period(Keys keys) const { return (layer_ + 1) % size(keys, kMostLayers, 1) == 0; }

}  // namespace astra::hugging_face
