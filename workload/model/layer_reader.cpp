#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "system/input/text/quantity.h"
#include "workload/model/model_formats.h"

namespace astra {
namespace {

constexpr auto kKeyValues = std::to_array<Named<KeyValues>>({{"both", KeyValues::kBoth},
                                                             {"keys", KeyValues::kKeysAreValues},
                                                             {"borrowed", KeyValues::kBorrowed}});

Mixer read_own_attention(const JsonValue& object, const Model& model) {
  object.allow_keys(attention_keys());
  Attention shape = read_attention(object, model.attention);
  if (shape.window > 0 && shape.windowed_share != 1) {
    object.refuse("a kind of layer has its window or has none; drop the window's \"share\"");
  }
  return shape;
}

Mixer read_linear_attention(const JsonValue& object, const Model& /*model*/) {
  object.allow_keys({"heads", "key_heads", "key_dim", "value_dim", "convolution", "delta_rule",
                     "decay_rank", "gate_rank"});
  const int heads = object["heads"].integer(1, kMostHeads);
  const int key_dim = object["key_dim"].integer(1, kMostHeadDim);
  const auto key_heads = object.find("key_heads");
  return LinearAttention{.key_heads = key_heads ? read_kv_heads(*key_heads, heads) : heads,
                         .value_heads = heads,
                         .key_dim = key_dim,
                         .value_dim = integer_or(object, "value_dim", key_dim, 1, kMostHeadDim),
                         .convolution = integer_or(object, "convolution", 4, 0, kMostTaps),
                         .delta_rule = flag_or(object, "delta_rule", true),
                         .decay_rank = integer_or(object, "decay_rank", 0, 0, kMostHidden),
                         .gate_rank = integer_or(object, "gate_rank", 0, 0, kMostHidden)};
}

Mixer read_mamba(const JsonValue& object, const Model& /*model*/) {
  object.allow_keys({"heads", "head_dim", "state", "groups", "convolution", "chunk"});
  const int heads = object["heads"].integer(1, kMostHeads);
  return StateSpace{.heads = heads,
                    .head_dim = object["head_dim"].integer(1, kMostHeadDim),
                    .state = object["state"].integer(1, kMostHeadDim),
                    .groups = integer_or(object, "groups", 1, 1, heads),
                    .convolution = integer_or(object, "convolution", 4, 0, kMostTaps),
                    .chunk = integer_or(object, "chunk", 128, 1, kMostHeadDim)};
}

Mixer read_convolution(const JsonValue& object, const Model& /*model*/) {
  object.allow_keys({"taps"});
  return ShortConvolution{integer_or(object, "taps", 3, 1, kMostTaps)};
}

constexpr auto kMixerReaders = std::to_array<Named<Mixer (*)(const JsonValue&, const Model&)>>(
    {{"attention", read_own_attention},
     {"linear_attention", read_linear_attention},
     {"mamba", read_mamba},
     {"convolution", read_convolution}});

Layer read_kind(const JsonValue& object, const Model& model) {
  std::vector<std::string_view> keys = names_in(kMixerReaders);
  keys.insert(keys.end(), {"ffn", "experts"});
  object.allow_keys(keys);
  Layer layer{.experts = flag_or(object, "experts")};
  if (layer.experts && !model.experts) {
    object.refuse("this kind has experts, and the model has none; add \"experts\" to the model");
  }
  layer.ffn = integer_or(object, "ffn", layer.experts ? 0 : model.ffn, 0, kMostFfn);
  for (const auto& [key, read] : kMixerReaders) {
    if (const auto mixer = object.find(key)) layer.mixers.push_back(read(*mixer, model));
  }
  if (layer.mixers.empty() && !layer.has_mlp()) object.refuse("give this kind a mixer or an MLP");
  return layer;
}

}  // namespace

std::vector<std::string_view> attention_keys() {
  return {"heads",       "kv_heads",      "head_dim",    "value_dim",  "window",
          "latent",      "qk_norm",       "output_gate", "key_values", "query_rank",
          "output_rank", "output_groups", "compression", "indexer"};
}

Attention read_attention(const JsonValue& object, Attention shape) {
  shape.heads = integer_or(object, "heads", shape.heads, 1, kMostHeads);
  if (const auto kv_heads = object.find("kv_heads")) {
    shape.kv_heads = read_kv_heads(*kv_heads, shape.heads);
  } else if (shape.heads % shape.kv_heads != 0) {
    object.refuse("the model's key and value heads do not divide these heads; add \"kv_heads\"");
  }
  if (const auto head_dim = object.find("head_dim")) {
    shape.head_dim = shape.value_dim = head_dim->integer(1, kMostHeadDim);
  }
  shape.value_dim = integer_or(object, "value_dim", shape.value_dim, 1, kMostHeadDim);
  if (const auto window = object.find("window")) {
    window->allow_keys({"tokens", "share", "chunked"});
    const auto share = window->find("share");
    shape.window = (*window)["tokens"].integer(1, kMostTokens);
    shape.windowed_share = share ? share->number(0, 1) : 1;
    shape.chunked = flag_or(*window, "chunked");
  }
  if (const auto latent = object.find("latent")) {
    latent->allow_keys({"query_rank", "kv_rank", "rope_dim"});
    shape.latent = {integer_or(*latent, "query_rank", 0, 0, kMostHidden),
                    (*latent)["kv_rank"].integer(1, kMostHidden),
                    integer_or(*latent, "rope_dim", 0, 0, shape.head_dim)};
  }
  if (const auto indexer = object.find("indexer")) {
    indexer->allow_keys({"heads", "head_dim", "top_k"});
    const int heads = (*indexer)["heads"].integer(0, kMostHeads);
    shape.indexer = {heads, heads == 0 ? 0 : (*indexer)["head_dim"].integer(1, kMostHeadDim),
                     (*indexer)["top_k"].integer(1, kMostTokens)};
  }
  if (const auto made = object.find("key_values")) shape.key_values = made->choice(kKeyValues);
  shape.qk_norm = flag_or(object, "qk_norm", shape.qk_norm);
  shape.output_gate = flag_or(object, "output_gate", shape.output_gate);
  shape.query_rank = integer_or(object, "query_rank", shape.query_rank, 0, kMostHidden);
  shape.output_rank = integer_or(object, "output_rank", shape.output_rank, 0, kMostHidden);
  shape.output_groups = integer_or(object, "output_groups", shape.output_groups, 1, shape.heads);
  shape.compression = integer_or(object, "compression", shape.compression, 0, kMostTokens);
  return shape;
}

void read_layer_kinds(const JsonValue& root, Model& model) {
  if (!root.find("kinds") && !root.find("pattern") && !root.find("mtp_kind")) return;
  const auto members = root["kinds"].members();
  std::vector<std::string_view> names;
  std::vector<Layer> kinds;
  for (const auto& [name, kind] : members) {
    names.push_back(name);
    kinds.push_back(read_kind(kind, model));
  }
  const auto named = [&](std::string_view name, const JsonValue& where) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) unknown_name("kind of layer", name, names, where.location());
    return kinds[found - names.begin()];
  };
  if (const auto kind = root.find("mtp_kind")) model.mtp_layer = named(kind->text(), *kind);

  const JsonValue pattern = root["pattern"];
  const auto append = [&](const Layer& layer, std::int64_t count) {
    if (std::ssize(model.pattern) + count > model.layers) {
      pattern.refuse(
          fmt::format("the pattern is longer than the {} layers; mend one", model.layers));
    }
    model.pattern.insert(model.pattern.end(), count, layer);
  };
  if (pattern.kind() == JsonValue::Kind::kString) {
    for (const char& letter : pattern.text()) append(named({&letter, 1}, pattern), 1);
  } else {
    for (const JsonValue& item : pattern.items()) {
      const std::string text = item.text();
      const std::size_t star = text.find('*', 1);
      append(named(trim(text.substr(0, star)), item),
             star == std::string::npos ? 1
                                       : parse_integer(trim(text.substr(star + 1)), 1, kMostLayers,
                                                       "a count of layers", item.location()));
    }
  }
  if (model.pattern.empty()) pattern.refuse("name at least one kind of layer in the pattern");
  if (model.experts && std::ranges::none_of(model.pattern, &Layer::experts)) {
    pattern.refuse("no layer has the model's experts; give a kind \"experts\": true");
  }
}

}  // namespace astra
