#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <initializer_list>

#include "system/input/text/names.h"
#include "system/input/text/text_input.h"
#include "workload/model/model_formats.h"

namespace astra {
namespace {

/// What a family's code fixes, and what its configuration class assumes where a file is silent.
struct Family {
  bool gated = true;
  bool tied = false;
  bool learned_positions = false;
  bool multi_query = false;    ///< All heads share one key and value.
  bool shared_expert = false;  ///< One, as wide as a routed expert, that no key mentions.
  int heads = 0;               ///< 0 where there is no default, here and below.
  int kv_heads = 0;
  int head_dim = 0;
  int vocab = 0;
  int full_period = 0;            ///< One layer in this many sees past the window; 0 if none does.
  bool window_is_opt_in = false;  ///< It holds only with "use_sliding_window".
};

/// By their `model_type`s, with spaces between.
constexpr auto kFamilies = std::to_array<Named<Family>>({
    {"bloom starcoder2", {.gated = false, .tied = true}},
    {"cohere ernie4_5 ernie4_5_moe", {.tied = true}},
    {"cohere2", {.tied = true, .full_period = 4}},
    {"dbrx deepseek deepseek_v2 deepseek_v3 exaone glm4_moe granite granitemoe granitemoeshared "
     "internlm2 internlm3 kimi_k2 llama minimax_m2 ministral mistral mixtral olmo olmo2 olmoe phi3 "
     "phimoe stablelm",
     {}},
    {"falcon", {.gated = false, .tied = true, .multi_query = true}},
    {"gemma", {.tied = true, .head_dim = 256}},
    {"gemma2", {.tied = true, .head_dim = 256, .full_period = 2}},
    {"gemma3 gemma3_text",
     {.tied = true, .heads = 8, .kv_heads = 4, .head_dim = 256, .vocab = 262208, .full_period = 6}},
    {"glm glm4 seed_oss", {.head_dim = 128}},
    {"gpt2 mpt opt", {.gated = false, .tied = true, .learned_positions = true}},
    {"gpt_bigcode", {.gated = false, .tied = true, .learned_positions = true, .multi_query = true}},
    {"gpt_neox gptj nemotron phi", {.gated = false}},
    {"gpt_oss", {.head_dim = 64, .full_period = 2}},
    {"llama4 llama4_text", {.shared_expert = true, .head_dim = 128, .full_period = 4}},
    {"olmo3", {.full_period = 4}},
    {"qwen2 qwen2_5_vl qwen2_5_vl_text qwen2_moe qwen2_vl qwen2_vl_text qwen3_moe "
     "qwen3_vl_moe_text",
     {.window_is_opt_in = true}},
    {"qwen3 qwen3_vl_text", {.head_dim = 128, .window_is_opt_in = true}},
    {"smollm3", {.tied = true, .window_is_opt_in = true}},
});

constexpr std::string_view kEncoderDecoder = "is an encoder and a decoder";

/// Architectures that `Model` cannot describe, and why.
constexpr auto kRefused = std::to_array<Named<std::string_view>>({
    {"bamba falcon_h1 falcon_mamba granitemoehybrid jamba mamba mamba2 nemotron_h recurrent_gemma "
     "rwkv zamba2",
     "has state-space or recurrent layers"},
    {"bart t5 whisper", kEncoderDecoder},
    {"bert modernbert roberta vit", "is an encoder"},
    {"deepseek_v32", "chooses the keys of its attention with an indexer"},
    {"kimi_linear minimax qwen3_next", "has linear attention"},
});

template <class Value, std::size_t kRows>
const Value* find_type(const std::array<Named<Value>, kRows>& table, std::string_view type) {
  for (const Named<Value>& row : table) {
    for (const std::string_view name : split_fields(row.name, 0)) {
      if (same_name(name, type)) return &row.value;
    }
  }
  return nullptr;
}

/// One setting, by each of the names that families give it.
using Keys = std::initializer_list<std::string_view>;

/// A language model's settings. Some families keep part of them in groups.
class Config {
 public:
  explicit Config(const JsonValue& object) : objects_{object} {
    for (const auto* key : {"attn_config", "ffn_config", "rope_scaling", "rope_parameters"}) {
      if (const auto group = object.find(key)) objects_.push_back(*group);
    }
  }

  std::optional<JsonValue> find(Keys keys) const {
    for (const std::string_view key : keys) {
      for (const JsonValue& object : objects_) {
        if (auto value = object.find(key)) return value;
      }
    }
    return std::nullopt;
  }

  /// A size. The file must give it if the `fallback` is 0.
  int size(Keys keys, int most, int fallback = 0) const {
    const auto value = find(keys);
    if (!value && fallback != 0) return fallback;
    return (value ? *value : objects_.front()[*keys.begin()]).integer(1, most);
  }

  /// A count that is 0 if absent.
  int count(Keys keys, int most) const {
    const auto value = find(keys);
    return value ? value->integer(0, most) : 0;
  }

  bool flag(Keys keys, bool fallback = false) const {
    const auto value = find(keys);
    return value ? value->boolean() : fallback;
  }

 private:
  std::vector<JsonValue> objects_;
};

[[noreturn]] void refuse_architecture(const JsonValue& name, std::string_view reason) {
  name.refuse(
      fmt::format("the architecture {} {}; simai models only decoder-only transformers "
                  "with softmax attention, so choose one of those",
                  in_quotes(name.text()), reason));
}

Family find_family(const JsonValue& type, const Config& config) {
  if (const auto* family = find_type(kFamilies, type.text())) return *family;
  if (const auto* reason = find_type(kRefused, type.text())) refuse_architecture(type, *reason);
  if (config.flag({"is_encoder_decoder"})) refuse_architecture(type, kEncoderDecoder);
  type.refuse(
      fmt::format("the architecture {} is unknown; if it is a decoder-only transformer, write its "
                  "sizes in simai's own form (docs/models.md)",
                  in_quotes(type.text())));
}

int count_kv_heads(const Config& config, const Family& family, int heads) {
  // Falcon's first models ignore the count of key heads that their files give.
  if (config.flag({"multi_query"}, family.multi_query) &&
      !config.flag({"new_decoder_architecture"})) {
    return 1;
  }
  const auto type = config.find({"attn_type"});
  if (type && type->text() == "multiquery_attention") return 1;
  const auto given = config.find({"num_key_value_heads", "num_kv_heads", "kv_n_heads"});
  if (given) return read_kv_heads(*given, heads);
  return family.kv_heads != 0 && heads % family.kv_heads == 0 ? family.kv_heads : heads;
}

double windowed_share(const Config& config, const Family& family, int layers) {
  if (const auto types = config.find({"layer_types"})) {
    const std::vector<JsonValue> items = types->items();
    double windowed = 0;
    for (const JsonValue& item : items) {
      const std::string type = item.text();
      if (type == "sliding_attention" || type == "chunked_attention") {
        ++windowed;
      } else if (type != "full_attention" && type != "attention") {
        refuse_architecture(item, "is another kind of layer");
      }
    }
    if (!items.empty()) return windowed / static_cast<double>(items.size());
  }
  int full = 0;
  if (family.window_is_opt_in) {
    if (!config.flag({"use_sliding_window"})) return 0;
    full = std::min(config.count({"max_window_layers"}, kMostLayers), layers);
  } else if (family.full_period != 0) {
    full = layers / config.size({"sliding_window_pattern"}, kMostLayers, family.full_period);
  }
  return static_cast<double>(layers - full) / layers;
}

Attention attention_of_config(const Config& config, const Family& family, const Model& model) {
  const Keys heads = {"num_attention_heads", "n_head", "n_heads"};
  Attention attention{.heads = config.size(heads, kMostHeads, family.heads)};
  attention.kv_heads = count_kv_heads(config, family, attention.heads);
  if (const int kv_rank = config.count({"kv_lora_rank"}, kMostHidden); kv_rank != 0) {
    const int rope_dim = config.size({"qk_rope_head_dim"}, kMostHeadDim);
    attention.latent = {config.count({"q_lora_rank"}, kMostHidden), kv_rank, rope_dim};
    attention.head_dim = config.size({"qk_nope_head_dim"}, kMostHeadDim) + rope_dim;
  } else if (const auto count = config.find(heads);
             count && family.head_dim == 0 && !config.find({"head_dim"})) {
    attention.head_dim = even_head_dim(model.hidden, *count);
  } else {
    attention.head_dim = config.size({"head_dim"}, kMostHeadDim, family.head_dim);
  }
  attention.value_dim = config.size({"v_head_dim"}, kMostHeadDim, attention.head_dim);

  const double share = windowed_share(config, family, model.layers);
  if (share > 0) {
    attention.window = config.count({"sliding_window", "attention_chunk_size"}, kMostTokens);
  }
  if (attention.window != 0) attention.windowed_share = share;
  return attention;
}

int count_dense_layers(const Config& config, int layers, Notes& notes) {
  if (const auto frequency = config.find({"moe_layer_freq"});
      frequency && frequency->integer(1, kMostLayers) != 1) {
    frequency->refuse("only 1 is read here; write this model in simai's own form (docs/models.md)");
  }
  const auto listed = config.find({"mlp_only_layers"});
  if (!listed) return config.count({"first_k_dense_replace", "moe_layer_start_index"}, layers);
  const std::vector<JsonValue> items = listed->items();
  const int count = std::min(static_cast<int>(items.size()), layers);
  for (const JsonValue& item : items) {
    if (item.integer(0, layers - 1) < count) continue;
    notes.assume(fmt::format("the {} layers without experts are taken to come first", count));
  }
  return count;
}

std::optional<Experts> experts_of_config(const Config& config, const Family& family,
                                         const Model& model, Notes& notes) {
  Experts experts{.count = config.count(
                      {"num_local_experts", "n_routed_experts", "num_experts", "moe_num_experts"},
                      kMostExperts)};
  if (experts.count == 0) return std::nullopt;
  experts.top_k = config.size({"num_experts_per_tok", "experts_per_token", "moe_top_k", "moe_k"},
                              experts.count);
  experts.ffn = config.size({"moe_intermediate_size", "intermediate_size"}, kMostFfn, model.ffn);
  const int shared =
      config.count({"n_shared_experts", "moe_num_shared_experts"}, kMostFfn / experts.ffn);
  experts.shared_ffn =
      (family.shared_expert ? 1 : shared) * experts.ffn +
      config.count({"shared_expert_intermediate_size", "shared_intermediate_size"}, kMostFfn);
  experts.groups = std::max(1, config.count({"n_group"}, experts.count));
  const int top_groups = config.count({"topk_group"}, kMostExperts);
  experts.top_groups = top_groups > 0 ? std::min(top_groups, experts.groups) : experts.groups;
  experts.dense_layers = count_dense_layers(config, model.layers, notes);
  experts.period = config.size(
      {"decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval"}, model.layers, 1);
  if (experts.dense_layers == model.layers) return std::nullopt;
  return experts;
}

int read_ffn(const Config& config, const Family& family, int hidden) {
  const auto ratio = config.find({"expansion_ratio"});
  const int usual = static_cast<int>(hidden * (ratio ? ratio->number(1, 8) : 4));
  return config.size(
      {"intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size", "moe_intermediate_size"},
      kMostFfn, family.gated ? 0 : usual);
}

void note_what_is_left_out(const JsonValue& root, const Config& config, const Model& model,
                           Notes& notes) {
  if (root.find("text_config") || root.find("vision_config") || root.find("audio_config")) {
    notes.assume("only the language model is simulated, without any vision or audio tower");
  }
  if (config.count({"num_nextn_predict_layers", "num_mtp_modules"}, kMostLayers) != 0) {
    notes.assume("the model's layers for multi-token prediction are left out");
  }
  if (config.size({"word_embed_proj_dim"}, kMostHidden, model.hidden) != model.hidden) {
    notes.assume("the embeddings are taken to be as wide as the hidden state");
  }
}

}  // namespace

Model read_hugging_face(const JsonValue& root, Notes& notes) {
  const JsonValue text = root.find("text_config").value_or(root);
  const Config config(text);
  const Family family = find_family((text.find("model_type") ? text : root)["model_type"], config);

  Model model;
  model.layers =
      config.size({"num_hidden_layers", "n_layer", "n_layers", "num_layers"}, kMostLayers);
  model.hidden = config.size({"hidden_size", "n_embd", "n_embed", "d_model"}, kMostHidden);
  model.ffn =
      config.size({"intermediate_size_mlp"}, kMostFfn, read_ffn(config, family, model.hidden));
  model.gated = family.gated;
  model.vocab = config.size({"vocab_size"}, kMostTokens, family.vocab);
  model.tied_embeddings =
      config.flag({"tie_word_embeddings"}, Config(root).flag({"tie_word_embeddings"}, family.tied));
  // A context that was stretched after training keeps its first length under "original_".
  model.context = config.count({"original_max_position_embeddings", "max_position_embeddings",
                                "n_positions", "max_seq_len", "seq_length"},
                               kMostTokens);
  if (family.learned_positions && !config.flag({"alibi"}) && !config.flag({"rope"})) {
    model.learned_positions = model.context;
  }
  model.attention = attention_of_config(config, family, model);
  model.experts = experts_of_config(config, family, model, notes);
  note_what_is_left_out(root, config, model, notes);
  return model;
}

}  // namespace astra
