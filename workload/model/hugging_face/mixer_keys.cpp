#include <algorithm>

#include "workload/model/hugging_face/config.h"

namespace astra::hugging_face {
namespace {

int count_kv_heads(const Config& config, int heads) {
  // Falcon's first models ignore the count of key heads that their files give.
  if (config.flag({"multi_query"}) && !config.flag({"new_decoder_architecture"})) return 1;
  const auto type = config.find({"attn_type"});
  if (type && type->text() == "multiquery_attention") return 1;
  if (const auto group = config.find({"attention.n_heads_in_group"})) {
    return heads / read_kv_heads(*group, heads);
  }
  const Keys keys = {"num_key_value_heads", "num_kv_heads", "kv_n_heads", "num_attention_groups"};
  if (const auto given = config.given(keys)) return read_kv_heads(*given, heads);
  const int usual = config.size(keys, kMostHeads, heads);
  return heads % usual == 0 ? usual : heads;
}

Attention read_heads(const Config& config, int hidden) {
  const Keys heads = {"num_attention_heads", "n_head", "n_heads", "num_heads"};
  Attention shape{.heads = config.size({"num_attention_heads_per_layer"}, kMostHeads,
                                       config.size(heads, kMostHeads))};
  shape.kv_heads = count_kv_heads(config, shape.heads);
  const int query_rank = config.count({"q_lora_rank"}, kMostHidden);
  if (const int kv_rank = config.count({"kv_lora_rank"}, kMostHidden); kv_rank != 0) {
    const int rope_dim = config.count({"qk_rope_head_dim"}, kMostHeadDim);
    shape.latent = {query_rank, kv_rank, rope_dim};
    shape.kv_heads = shape.heads;
    shape.head_dim = config.size({"qk_nope_head_dim"}, kMostHeadDim) + rope_dim;
    shape.value_dim = config.size({"v_head_dim"}, kMostHeadDim, shape.head_dim - rope_dim);
  } else {
    const Keys width = {"head_dim", "attention_head_dim", "kv_channels"};
    const auto count = config.item(heads);
    shape.head_dim = count && !config.find(width) ? even_head_dim(hidden, *count)
                                                  : config.size(width, kMostHeadDim);
    shape.value_dim = config.size({"v_head_dim"}, kMostHeadDim, shape.head_dim);
    shape.query_rank = query_rank;
    shape.qk_norm = config.flag({"use_qk_norm", "qk_layernorm"});
  }
  shape.output_gate =
      config.flag({"attn_output_gate", "attention_output_gate", "mla_use_output_gate"});
  shape.output_rank = config.count({"o_lora_rank"}, kMostHidden);
  shape.output_groups = config.size({"o_groups"}, shape.heads, 1);
  if (config.flag({"keys_are_values"})) shape.key_values = KeyValues::kKeysAreValues;
  return shape;
}

/// Some families give their windowed layers other heads, and some their full layers.
void vary_heads(const Config& config, bool windowed, Attention& shape) {
  std::optional<JsonValue> kv_heads;
  if (windowed) {
    shape.heads = config.size({"swa_num_attention_heads", "num_sliding_attention_heads",
                               "attention_other_setting.num_attention_heads"},
                              kMostHeads, shape.heads);
    shape.head_dim = config.size({"swa_head_dim"}, kMostHeadDim, shape.head_dim);
    shape.value_dim = config.size({"swa_v_head_dim"}, kMostHeadDim, shape.value_dim);
    kv_heads = config.find({"swa_num_key_value_heads"});
  } else {
    if (config.find({"global_head_dim"}) && !config.given({"per_layer_config"})) {
      shape.head_dim = shape.value_dim = config.size({"global_head_dim"}, kMostHeadDim);
    }
    if (config.flag({"attention_k_eq_v"})) {
      shape.key_values = KeyValues::kKeysAreValues;
      kv_heads = config.find({"num_global_key_value_heads"});
    }
  }
  if (kv_heads) shape.kv_heads = read_kv_heads(*kv_heads, shape.heads);
}

/// Whether the layer reuses the keys that an earlier one chose.
bool shares_index(const Config& config) {
  if (const auto type = config.item({"indexer_types", "index_topk_pattern"})) {
    const std::string text = type->text();
    if (text.empty() || text == "full") return false;
    return text == "shared" || text[config.layer() % text.size()] == 'S';
  }
  const Keys offset = {"index_skip_topk_offset"};
  const int first = config.find(offset) ? config.count(offset, kMostLayers) : 2;
  return std::max(config.layer() - first + 1, 0) %
             std::max(1, config.count({"index_topk_freq"}, kMostLayers)) !=
         0;
}

Indexer read_indexer(const Config& config) {
  constexpr int kMostBlocks = 1 << 14;
  const int blocks = config.count({"index_topk_blocks", "sparse_topk_blocks"}, kMostBlocks) +
                     config.count({"index_local_blocks", "sparse_local_block"}, kMostBlocks);
  const int block = config.count({"index_block_size", "sparse_block_size"}, kMostBlocks);
  const int top_k = config.size({"index_topk"}, kMostTokens, blocks * block);
  if (shares_index(config)) return {.top_k = top_k};
  return {config.size({"index_n_heads", "sparse_num_index_heads"}, kMostHeads),
          config.size({"index_head_dim", "sparse_index_dim"}, kMostHeadDim), top_k};
}

Attention read_attention(const Config& config, LayerType type, int hidden, int layers) {
  using enum LayerType;
  Attention shape = read_heads(config, hidden);
  if (type == kChunked) {
    shape.window = config.count({"attention_chunk_size"}, kMostTokens);
    shape.chunked = shape.window > 0;
  } else if (type == kSliding || type == kCompressed || type == kCompressedSparse) {
    shape.window =
        config.count({"sliding_window", "sliding_window_size", "window_size"}, kMostTokens);
  }
  if (shape.window > 0) shape.windowed_share = 1;
  vary_heads(config, shape.window > 0, shape);
  if (type == kCompressed) {
    shape.compression = config.size(
        {"compress_ratios", "compress_rates.heavily_compressed_attention"}, kMostTokens, 128);
  } else if (type == kCompressedSparse) {
    shape.compression = config.size(
        {"compress_ratios", "compress_rates.compressed_sparse_attention"}, kMostTokens, 4);
  }
  if (type == kSparse || type == kCompressedSparse) shape.indexer = read_indexer(config);
  if (config.layer() < layers &&
      config.layer() >= layers - config.count({"num_kv_shared_layers"}, kMostLayers)) {
    shape.key_values = KeyValues::kBorrowed;
  }
  return shape;
}

StateSpace read_state_space(const Config& config, int hidden, int state) {
  const int inner = config.size({"mamba_d_ssm"}, kMostFfn,
                                hidden * config.size({"mamba_expand", "expand"}, 8, 2));
  StateSpace shape{.heads = inner,
                   .state = state,
                   .groups = config.size({"mamba_n_groups", "n_groups"}, kMostHeads, 1),
                   .convolution = config.size({"mamba_d_conv", "conv_kernel"}, kMostTaps, 4),
                   .chunk = config.size({"mamba_chunk_size", "chunk_size"}, kMostHeadDim, 128)};
  // Some sizes may be "auto".
  const auto sized = [&](Keys keys, int usual) {
    const auto value = config.find(keys);
    return value && value->kind() == JsonValue::Kind::kNumber ? value->integer(1, kMostHidden)
                                                              : std::max(1, usual);
  };
  if (config.flag({"first_mamba"})) {
    shape.step_rank = sized({"mamba_dt_rank", "time_step_rank"}, (hidden + 15) / 16);
  } else {
    shape.heads = config.size({"mamba_num_heads", "mamba_n_heads", "num_heads"}, kMostHeads);
    shape.head_dim = sized({"mamba_head_dim", "mamba_d_head"}, inner / shape.heads);
  }
  return shape;
}

/// Its keys tell which kind it is.
Mixer read_recurrence(const Config& config, int hidden) {
  if (const int state =
          config.count({"ssm_state_size", "mamba_d_state", "state_size"}, kMostHeadDim)) {
    return read_state_space(config, hidden, state);
  }
  const Keys taps = {"linear_conv_kernel_dim", "linear_attn_config.short_conv_kernel_size",
                     "short_conv_kernel_size"};
  if (const auto key_heads = config.find({"linear_num_key_heads"})) {
    const int value_heads = config.size({"linear_num_value_heads"}, kMostHeads);
    return LinearAttention{read_kv_heads(*key_heads, value_heads), value_heads,
                           config.size({"linear_key_head_dim"}, kMostHeadDim),
                           config.size({"linear_value_head_dim"}, kMostHeadDim),
                           config.size(taps, kMostTaps, 4)};
  }
  const Keys own_heads = {"linear_attn_config.num_heads", "linear_num_heads"};
  const int heads =
      config.size(own_heads, kMostHeads, config.size({"num_attention_heads"}, kMostHeads));
  const int width = config.size({"linear_attn_config.head_dim", "linear_head_dim"}, kMostHeadDim,
                                config.count({"head_dim"}, kMostHeadDim) > 0
                                    ? config.size({"head_dim"}, kMostHeadDim)
                                    : std::max(1, hidden / heads));
  if (!config.find(own_heads) && !config.find(taps)) {
    return LinearAttention{heads, heads, width, width, 0, /*delta_rule=*/false};
  }
  const bool full_gate = config.flag({"linear_attn_config.use_full_rank_gate"});
  return LinearAttention{heads,
                         heads,
                         width,
                         width,
                         config.size(taps, kMostTaps, 4),
                         /*delta_rule=*/true,
                         width,
                         full_gate ? 0 : width};
}

}  // namespace

std::vector<Mixer> read_mixers(const Config& config, LayerType type, int hidden, int layers) {
  if (config.flag({"attention.no_op"}) || config.flag({"attention.replace_with_linear"})) return {};
  switch (type) {
    case LayerType::kMlp:
    case LayerType::kExperts: return {};
    case LayerType::kRecurrent: return {read_recurrence(config, hidden)};
    case LayerType::kConvolution:
      return {ShortConvolution{config.size({"conv_L_cache"}, kMostTaps, 3)}};
    case LayerType::kParallel:
      return {read_attention(config, type, hidden, layers), read_recurrence(config, hidden)};
    default: return {read_attention(config, type, hidden, layers)};
  }
}

}  // namespace astra::hugging_face
