#include <fmt/core.h>

#include <array>

#include "workload/model/hugging_face/config.h"

// Each family has its own way of saying which layers are of which kind.

namespace astra::hugging_face {
namespace {

using enum LayerType;

constexpr auto kLayerTypes = std::to_array<Named<LayerType>>({
    {"full_attention", kFull},
    {"attention", kFull},
    {"global", kFull},
    {"sliding_attention", kSliding},
    {"local", kSliding},
    {"chunked_attention", kChunked},
    {"deepseek_sparse_attention", kSparse},
    {"minimax_m3_sparse", kSparse},
    {"heavily_compressed_attention", kCompressed},
    {"compressed_sparse_attention", kCompressedSparse},
    {"linear_attention", kRecurrent},
    {"mamba", kRecurrent},
    {"hybrid", kParallel},
    {"conv", kConvolution},
    {"mlp", kMlp},
    {"moe", kExperts},
});

/// This layer's letter in a pattern, as its place among the `known`.
std::size_t letter_of(const Config& config, const JsonValue& pattern, std::string_view known) {
  const std::string letters = pattern.text();
  if (letters.empty() || letters.find_first_not_of(known) != std::string::npos) {
    pattern.refuse(fmt::format("write this pattern with a letter of '{}' for each layer", known));
  }
  return known.find(letters[config.layer() % letters.size()]);
}

/// Whether this layer is the one at an offset in each period.
bool is_at_offset(const Config& config, Keys period, Keys offset) {
  return config.layer() % config.size(period, kMostLayers, 1) == config.count(offset, kMostLayers);
}

std::optional<LayerType> hybrid_type(const Config& config) {
  const auto full_if = [](bool full) { return full ? kFull : kRecurrent; };
  if (const auto pattern = config.find({"hybrid_override_pattern"})) {
    return std::array{kRecurrent, kFull, kMlp, kExperts}[letter_of(config, *pattern, "M*-E")];
  }
  if (const auto linear = config.lists_layer({"linear_attn_config.kda_layers"}, 1)) {
    return full_if(!*linear);
  }
  if (config.find({"attn_type_list"})) return full_if(config.count({"attn_type_list"}, 1) == 1);
  if (const auto full = config.lists_layer({"attn_layer_indices"})) return full_if(*full);
  if (const auto full = config.lists_layer({"full_attn_idxs"})) return *full ? kFull : kConvolution;
  if (config.find({"attn_layer_period"})) {
    return full_if(is_at_offset(config, {"attn_layer_period"}, {"attn_layer_offset"}));
  }
  const Keys interval = {"full_attention_interval", "layer_group_size"};
  if (config.find(interval)) return full_if(config.ends_period(interval));
  return std::nullopt;
}

std::optional<LayerType> sparse_type(const Config& config) {
  if (config.find({"compress_ratios"})) {
    // DeepSeek-V4 chooses among keys only where they are lightly compressed.
    constexpr int kLightCompression = 4;
    const int ratio = config.count({"compress_ratios"}, kMostTokens);
    return ratio == 0 ? kSliding : ratio <= kLightCompression ? kCompressedSparse : kCompressed;
  }
  if (config.find({"sparse_attention_freq"}) && config.flag({"use_sparse_attention"}, true)) {
    return config.count({"sparse_attention_freq"}, 1) == 1 ? kSparse : kFull;
  }
  return config.find({"index_topk"}) ? std::optional(kSparse) : std::nullopt;
}

LayerType window_type(const Config& config) {
  if (config.find({"hybrid_layer_pattern"})) {
    return config.count({"hybrid_layer_pattern"}, 1) == 1 ? kSliding : kFull;
  }
  if (config.find({"attention_chunk_size"})) {
    // In spite of its name, the list has a 1 where a layer has rotary positions, and chunks.
    const bool chunked = config.item({"no_rope_layers"})
                             ? config.count({"no_rope_layers"}, 1) == 1
                             : !config.ends_period({"no_rope_layer_interval"});
    return chunked ? kChunked : kFull;
  }
  if (config.find({"use_sliding_window"})) {
    const bool late = config.layer() >= config.count({"max_window_layers"}, kMostLayers);
    return config.flag({"use_sliding_window"}) && late ? kSliding : kFull;
  }
  const Keys period = {"sliding_window_pattern", "global_attn_every_n_layers"};
  const auto pattern = config.find(period);
  if (!pattern) return kSliding;
  if (pattern->kind() == JsonValue::Kind::kString) {
    return letter_of(config, *pattern, "LG") == 0 ? kSliding : kFull;
  }
  return config.count(period, kMostLayers) == 0 || config.ends_period(period) ? kFull : kSliding;
}

}  // namespace

LayerType layer_type(const Config& config, Notes& notes) {
  auto name = config.item({"layer_types", "layers_block_type", "attention_layers"});
  if (!name) {
    if (const auto type = hybrid_type(config)) return *type;
    if (const auto type = sparse_type(config)) return *type;
    name = config.find({"usual_layer"});
  }
  if (!name) return window_type(config);
  if (const auto type = find_named(kLayerTypes, name->text())) return *type;
  notes.warn(fmt::format("layers of the type {} are not modelled, and are priced as full attention",
                         in_quotes(name->text())));
  return kFull;
}

bool is_expert_layer(const Config& config) {
  const int layer = config.layer();
  if (const auto type = config.item({"mlp_layer_types"})) return type->text() != "dense";
  if (const auto listed = config.lists_layer({"moe_layers", "moe_layers_enum"})) return *listed;
  if (const auto frequency = config.find({"moe_layer_freq"})) {
    if (frequency->kind() == JsonValue::Kind::kList)
      return config.count({"moe_layer_freq"}, 1) == 1;
    if (!is_at_offset(config, {"moe_layer_freq"}, {})) return false;
  }
  if (const auto end = config.item({"moe_layer_end_index"})) {
    const int last = end->integer(-1, kMostLayers);
    if (last >= 0 && layer > last) return false;
  }
  return layer >=
             config.count({"first_k_dense_replace", "moe_layer_start_index", "num_dense_layers"},
                          kMostLayers) &&
         !config.lists_layer({"mlp_only_layers"}).value_or(false) &&
         is_at_offset(config, {"expert_layer_period"}, {"expert_layer_offset"}) &&
         config.ends_period(
             {"decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval"});
}

}  // namespace astra::hugging_face
