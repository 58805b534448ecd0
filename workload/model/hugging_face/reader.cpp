#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "workload/model/hugging_face/config.h"

namespace astra {
namespace hugging_face {
namespace {

/// Keys that change a model's cost, and are not modelled.
constexpr auto kLeftOut = std::to_array<Named<std::string_view>>({
    {"altup_num_inputs", "alternating updates of several hidden states"},
    {"attention.replace_with_linear", "the matrices that replace attention"},
    {"attn_res_block_size", "residuals that attend to earlier blocks, and their pipeline traffic"},
    {"cross_attention_layers", "attention to images"},
    {"ffn.replace_with_linear", "the matrices that replace MLPs"},
    {"hc_count", "the mixing of several hidden states"},
    {"index_kpool", "the pooling of the indexer's keys"},
    {"ngram_vocab_size_ratio", "the tables of n-grams"},
    {"ple_layer_ids", "the tables of n-grams"},
    {"use_cla", "the sharing of keys between layers"},
});

void note_what_is_left_out(const Config& config, Notes& notes) {
  for (const auto& [key, what] : kLeftOut) {
    const auto value = config.given({key});
    if (!value || value->json() == "false" || value->json() == "0" || value->json() == "[]")
      continue;
    notes.warn(fmt::format("\"{}\" is not modelled: time and memory leave out {}", key, what));
  }
}

/// The language model within a multimodal one.
JsonValue language_part(const JsonValue& root, Notes& notes) {
  if (root.find("vision_config") || root.find("audio_config") || root.find("text_config")) {
    notes.assume("only the language model is simulated, without any vision or audio tower");
  }
  for (const auto* key : {"text_config", "llm_config", "language_config", "thinker_config"}) {
    if (const auto part = root.find(key)) return language_part(*part, notes);
  }
  return root;
}

/// Llama's way with a width: two thirds of it, rounded up.
int rounded_ffn(double width, double factor, int multiple) {
  const double blocks = std::ceil(std::floor(factor * std::floor(2 * width / 3)) / multiple);
  return static_cast<int>(std::clamp<double>(blocks * multiple, 1, kMostFfn));
}

int read_ffn(const Config& config, const Model& model) {
  if (config.flag({"ffn.no_op"}) || config.flag({"ffn.replace_with_linear"})) return 0;
  if (const auto ratio = config.find({"ffn.ffn_mult"})) {
    return rounded_ffn(ratio->number(0, 1024) * model.hidden, 1, 256);
  }
  if (const int shared = config.count({"shared_intermediate_size"}, kMostFfn);
      shared > 0 && !model.experts) {
    return shared;
  }
  const auto ratio = config.find({"expansion_ratio"});
  const int usual = static_cast<int>(model.hidden * (ratio ? ratio->number(1, 8) : 4));
  const int ffn = config.size(
      {"intermediate_size_mlp", "dense_intermediate_size", "prefix_dense_intermediate_size"},
      kMostFfn,
      config.size({"block_ff_dim", "intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size",
                   "moe_intermediate_size"},
                  kMostFfn, model.gated ? 0 : usual));
  if (config.flag({"block_auto_adjust_ff_dim"})) {
    const auto factor = config.find({"block_ffn_dim_multiplier"});
    return rounded_ffn(ffn, factor ? factor->number(0, 64) : 1,
                       config.size({"block_multiple_of"}, kMostFfn, 256));
  }
  const int first_sharing = model.layers - config.count({"num_kv_shared_layers"}, kMostLayers);
  return config.flag({"use_double_wide_mlp"}) && config.layer() >= first_sharing ? 2 * ffn : ffn;
}

std::optional<Experts> read_experts(const Config& config, Notes& notes) {
  Experts experts{.count = config.count(
                      {"num_local_experts", "n_routed_experts", "num_experts", "moe_num_experts"},
                      kMostExperts)};
  if (experts.count <= 1 || !config.flag({"enable_moe_block"}, true)) return std::nullopt;
  experts.top_k = config.size({"num_experts_per_tok", "num_experts_per_token", "experts_per_token",
                               "top_k_experts", "moe_top_k", "moe_topk", "moe_k"},
                              experts.count);
  if (const int idle = config.count({"zero_expert_num"}, kMostExperts)) {
    experts.top_k = std::max(1, experts.top_k * experts.count / (experts.count + idle));
    notes.assume(
        fmt::format("a token takes {} experts that do work, as it does on average", experts.top_k));
  }
  const Keys own_ffn = {"moe_intermediate_size", "expert_ffn_hidden_size"};
  const Keys any_ffn = {"intermediate_size", "ffn_hidden_size"};
  experts.ffn = config.size(config.find(own_ffn) ? own_ffn : any_ffn, kMostFfn);
  const Keys shared = {"n_shared_experts", "num_shared_experts", "num_shared_expert",
                       "moe_num_shared_experts"};
  experts.shared_ffn =
      config.count({"moe_shared_expert_intermediate_size", "shared_expert_intermediate_size",
                    "shared_intermediate_size", "share_expert_dim", "share_expert_dims"},
                   kMostFfn);
  if (config.flag({"enable_moe_block"})) {
    experts.shared_ffn = config.size({"intermediate_size"}, kMostFfn);
  } else if (experts.shared_ffn == 0) {
    experts.shared_ffn = config.count(shared, kMostFfn / experts.ffn) * experts.ffn;
  }
  experts.groups =
      std::clamp(config.count({"n_group", "num_expert_group"}, kMostExperts), 1, experts.count);
  const int top_groups = config.count({"topk_group"}, kMostExperts);
  experts.top_groups = top_groups > 0 ? std::min(top_groups, experts.groups) : experts.groups;
  experts.latent = config.count({"moe_latent_size", "routed_expert_hidden_size"}, kMostHidden);
  return experts;
}

Layer read_layer(const Config& config, LayerType type, const Model& model) {
  Layer layer{read_mixers(config, type, model.hidden, model.layers)};
  if (config.flag({"one_block"}) && !layer.mixers.empty()) return layer;
  // LongCat's experts run beside every other layer's MLP.
  const bool beside = config.flag({"shortcut_experts"});
  layer.experts = model.experts && type != LayerType::kMlp &&
                  (beside ? config.layer() % 2 == 0 : is_expert_layer(config));
  if (!layer.experts || beside) layer.ffn = read_ffn(config, model);
  return layer;
}

int count_layers(const Config& config) {
  const Keys keys = {"num_hidden_layers", "n_layer", "n_layers", "num_layers"};
  if (config.flag({"shortcut_experts"})) return 2 * config.size({"num_layers"}, kMostLayers / 2);
  if (const auto types = config.find({"layers_block_type", "hybrid_override_pattern"});
      types && !config.find(keys)) {
    const bool is_list = types->kind() == JsonValue::Kind::kList;
    const std::size_t count = is_list ? types->items().size() : types->text().size();
    if (count > 0 && count <= kMostLayers) return static_cast<int>(count);
  }
  return config.size(keys, kMostLayers);
}

void read_prediction(const Config& config, Model& model, Notes& notes) {
  if (!config.flag({"use_mtp"}, true)) return;
  model.mtp_layers = config.count(
      {"num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_layers", "num_mtp_modules"},
      kMostMtpLayers);
  // A list of layers may go on to those that predict.
  const auto types = config.find({"compress_ratios", "layer_types"});
  if (types && std::ssize(types->items()) > model.layers) {
    const Config own = config.of_layer(model.layers);
    model.mtp_layer = read_layer(own, layer_type(own, notes), model);
  } else if (config.flag({"one_block"}) && model.mtp_layers > 0) {
    model.mtp_layer = read_layer(config, LayerType::kExperts, model);
    model.mtp_layer->mixers = read_mixers(config, LayerType::kFull, model.hidden, model.layers);
  }
}

/// Fills in the uniform description from the layers, and drops them if it says the same.
void summarise_layers(Model& model) {
  std::optional<Attention> full;
  std::optional<Attention> windowed;
  int windows = 0;
  for (auto layer = model.pattern.rbegin(); layer != model.pattern.rend(); ++layer) {
    if (layer->ffn > 0) model.ffn = layer->ffn;
    for (const Mixer& mixer : layer->mixers) {
      if (const auto* shape = std::get_if<Attention>(&mixer)) {
        (shape->window > 0 ? windowed : full) = *shape;
        windows += shape->window > 0 ? 1 : 0;
      } else if (const auto* scan = std::get_if<StateSpace>(&mixer)) {
        model.attention.heads = model.attention.kv_heads = scan->heads;
      }
    }
  }
  model.attention = full.value_or(windowed.value_or(model.attention));
  if (windowed) {
    model.attention.window = windowed->window;
    model.attention.chunked = windowed->chunked;
    model.attention.windowed_share = 1.0 * windows / model.layers;
  }
  std::vector<Layer> layers = std::exchange(model.pattern, {});
  const auto first = std::ranges::find(layers, true, &Layer::experts);
  if (first == layers.end()) model.experts.reset();
  if (model.experts) {
    const auto second = std::ranges::find(first + 1, layers.end(), true, &Layer::experts);
    model.experts->period = second == layers.end() ? 1 : static_cast<int>(second - first);
    model.experts->dense_layers =
        std::max(0, static_cast<int>(first - layers.begin()) + 1 - model.experts->period);
  }
  for (int index = 0; index < model.layers; ++index) {
    if (model.layer(index) == layers[index]) continue;
    model.pattern = std::move(layers);
    return;
  }
}

JsonValue unknown_defaults(const JsonValue& text) {
  const auto activation =
      text.find("hidden_act") ? text.find("hidden_act") : text.find("activation_function");
  const bool plain =
      activation && (activation->text().starts_with("relu") || activation->text() == "gelu" ||
                     activation->text() == "gelu_new");
  return JsonValue::parse({"the defaults", plain ? R"({"gated": false})" : "{}"});
}

Model read_config(const JsonValue& root, const Config& config, Notes& notes) {
  Model model;
  model.layers = count_layers(config);
  const Keys hidden = {"hidden_size", "n_embd", "n_embed", "d_model"};
  model.hidden = config.size(hidden, kMostHidden);
  if (!config.given(hidden)) notes.assume("sizes that the file omits are its family's defaults");
  model.gated = config.flag({"gated"}, true);
  model.vocab = config.size({"vocab_size", "padded_vocab_size"}, kMostTokens);
  const Keys tied = {"tie_word_embeddings", "tie_embedding"};
  const auto outer = root.find("tie_word_embeddings");
  model.tied_embeddings = outer && !config.given(tied) ? outer->boolean() : config.flag(tied);
  // A context that was stretched after training keeps its first length under "original_".
  model.context = config.count({"original_max_position_embeddings", "max_position_embeddings",
                                "n_positions", "max_seq_len", "seq_length", "model_max_length"},
                               kMostTokens);
  if (config.flag({"learned_positions"}) && !config.flag({"alibi"}) && !config.flag({"rope"})) {
    model.learned_positions = model.context;
  }
  if (config.size({"word_embed_proj_dim"}, kMostHidden, model.hidden) != model.hidden) {
    notes.assume("the embeddings are taken to be as wide as the hidden state");
  }
  model.residual_streams = config.size({"hc_mult"}, kMostStreams, 1);
  model.layer_embedding = config.count({"hidden_size_per_layer_input"}, kMostHeadDim);
  model.experts = read_experts(config, notes);
  model.ffn = model.experts ? config.size({"intermediate_size_mlp", "intermediate_size"}, kMostFfn,
                                          model.experts->ffn)
                            : 1;
  for (int index = 0; index < model.layers; ++index) {
    const Config own = config.of_layer(index);
    model.pattern.push_back(read_layer(own, layer_type(own, notes), model));
    note_what_is_left_out(own, notes);
  }
  summarise_layers(model);
  read_prediction(config, model, notes);
  return model;
}

}  // namespace
}  // namespace hugging_face

Model read_hugging_face(const JsonValue& root, Notes& notes) {
  using namespace hugging_face;
  const JsonValue text = language_part(root, notes);
  const JsonValue type = (text.find("model_type") ? text : root)["model_type"];
  const std::optional<JsonValue> defaults = family_defaults(type);
  const Config config(text, defaults ? *defaults : unknown_defaults(text));
  if (config.flag({"is_encoder_decoder"})) {
    type.refuse(
        fmt::format("the architecture {} is an encoder and a decoder; choose a decoder-only model",
                    in_quotes(type.text())));
  }
  Model model = read_config(root, config, notes);
  if (!defaults) {
    notes.warn(
        type.location(),
        fmt::format("the architecture {} is unknown, and is read by its keys alone; check "
                    "that it has {:.4g} billion parameters",
                    in_quotes(type.text()), static_cast<double>(parameter_count(model)) / 1e9));
  }
  return model;
}

}  // namespace astra
