#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "workload/model/hugging_face/config.h"

namespace astra::hugging_face {
namespace {

/// `model_type`s and their settings, from the configuration and modelling classes of transformers
/// 5.17. A family takes every row that names it, and of two values for a key, the first. Some keys
/// are our own, for what a family's code fixes.
constexpr auto kFamilies = std::to_array<Named<std::string_view>>({
    {"aria_text bailing_moe bailing_moe_v2 dbrx deci deepseek exaone granite granitemoe "
     "granitemoeshared helium hyperclovax internlm2 internlm3 mimo nemotron-nas olmo phi3 "
     "stablelm",
     ""},
    // What the code of each fixes.
    {"apertus arcee bloom codegen falcon gpt2 gpt_bigcode gpt_neo gpt_neox gptj jais2 mpt "
     "nanochat nemotron nemotron_h opt persimmon phi starcoder2",
     "gated=false"},
    {"bloom cohere cohere2 cohere2_moe ernie4_5 ernie4_5_moe falcon falcon_mamba gemma gemma2 "
     "gemma3_text gemma3n_text gemma4_text gemma4_unified_text gpt2 gpt_bigcode gpt_neo lfm2 "
     "lfm2_moe mamba minicpm3 mpt opt smollm3 starcoder2 vaultgemma",
     "tie_word_embeddings=true"},
    {"afmoe apertus dots1 exaone4 exaone_moe flex_olmo gemma3_text gemma3n_text gemma4_text "
     "gemma4_unified_text hunyuan_v1_dense hunyuan_v1_moe hy_v3 laguna lfm2 lfm2_moe llama4_text"
     " mellum minimax_m2 minimax_m3 minimax_m3_vl_text nanochat olmo2 olmo3 olmo_hybrid olmoe "
     "qwen3 qwen3_5_moe_text qwen3_5_text qwen3_moe qwen3_next qwen3_vl_moe_text qwen3_vl_text "
     "step3p5 step3p7",
     "use_qk_norm=true"},
    {"gpt2 gpt_bigcode gpt_neo mpt opt", "learned_positions=true"},
    {"falcon gpt_bigcode", "multi_query=true"},
    {"afmoe hy_v4 qwen3_5_moe_text qwen3_5_text qwen3_next", "attn_output_gate=true"},
    // Heads.
    {"ernie4_5 gemma3n_text glm glm4 glm4v_text qwen3_5_moe_text qwen3_next starcoder2",
     "num_key_value_heads=2"},
    {"ernie4_5_moe gemma2 gemma3_text gemma4_text gemma4_unified_text mellum mimo_v2_flash "
     "minimax_m3 minimax_m3_vl_text qwen3_5_text qwen3_moe smollm3 vaultgemma",
     "num_key_value_heads=4"},
    {"bamba cwm falcon_h1 glm4_moe glm4v_moe_text gpt_oss hy_v3 jamba laguna lfm2 lfm2_moe "
     "llama4_text minimax minimax_m2 ministral ministral3 mistral mixtral mllama_text_model "
     "nemotron_h phi4_multimodal phimoe qwen2_5_vl_text qwen2_vl_text seed_oss solar_open "
     "step3p5 step3p7",
     "num_key_value_heads=8"},
    {"gemma qwen2_moe qwen3_vl_moe_text", "num_key_value_heads=16"},
    {"dots1 exaone4 exaone_moe qwen2 qwen3 qwen3_vl_text stablelm", "num_key_value_heads=32"},
    {"afmoe cohere2_moe cwm ernie4_5 glm glm4 hy_v3 laguna llama4_text mellum minimax_m2 "
     "minimax_m3 minimax_m3_vl_text ministral3 nemotron_h qwen3 qwen3_vl_text seed_oss "
     "solar_open step3p5 step3p7",
     "head_dim=128"},
    {"gemma gemma2 gemma3_text gemma3n_text gemma4_text gemma4_unified_text qwen3_5_moe_text "
     "qwen3_5_text qwen3_next vaultgemma",
     "head_dim=256"},
    {"deepseek_v2 deepseek_v3 deepseek_v32 kimi_k2 longcat_flash",
     "q_lora_rank=1536 kv_lora_rank=512 qk_rope_head_dim=64 qk_nope_head_dim=128 v_head_dim=128"},
    {"kimi_linear", "kv_lora_rank=512 qk_rope_head_dim=64 qk_nope_head_dim=128 v_head_dim=128"},
    {"glm4_moe_lite",
     "q_lora_rank=768 kv_lora_rank=512 qk_rope_head_dim=64 qk_nope_head_dim=192 v_head_dim=256"},
    {"glm_moe_dsa",
     "q_lora_rank=2048 kv_lora_rank=512 qk_rope_head_dim=64 qk_nope_head_dim=192 v_head_dim=256 "
     "index_n_heads=32"},
    {"deepseek_v32 glm_moe_dsa", "index_n_heads=64 index_head_dim=128 index_topk=2048"},
    {"deepseek_v4",
     "num_key_value_heads=1 head_dim=512 q_lora_rank=1024 keys_are_values=true o_groups=8 "
     "o_lora_rank=1024 index_n_heads=64 index_head_dim=128 index_topk=512 sliding_window=128 "
     "hc_mult=4 use_qk_norm=true"},
    {"minimax_m3 minimax_m3_vl_text",
     "index_n_heads=4 index_head_dim=128 index_block_size=128 index_topk_blocks=16 "
     "index_local_blocks=1 dense_intermediate_size=12288 shared_intermediate_size=3072"},
    // Windows.
    {"cohere2 cohere2_moe dots1 exaone4 exaone_moe gemma2 gemma3_text ministral mistral olmo3 "
     "qwen2 qwen2_5_vl_text qwen2_moe qwen2_vl_text qwen3 qwen3_moe vaultgemma",
     "sliding_window=4096"},
    {"qwen2 qwen2_5_vl_text qwen2_moe qwen2_vl_text qwen3 qwen3_moe qwen3_vl_moe_text "
     "qwen3_vl_text smollm3",
     "use_sliding_window=false"},
    {"qwen2 qwen2_moe qwen3", "max_window_layers=28"},
    {"dots1", "use_sliding_window=true max_window_layers=62"},
    {"gemma2 gpt_oss vaultgemma", "sliding_window_pattern=2"},
    {"afmoe cohere2 cohere2_moe exaone4 exaone_moe olmo3", "sliding_window_pattern=4"},
    {"gemma3_text gemma4_text gemma4_unified_text mimo_v2_flash", "sliding_window_pattern=6"},
    {"gemma3n_text",
     "sliding_window=512 sliding_window_pattern=5 hidden_size_per_layer_input=256 "
     "num_kv_shared_layers=15"},
    {"gemma4_text", "sliding_window=512 hidden_size_per_layer_input=256"},
    {"gemma4_text gemma4_unified_text", "sliding_window=1024 global_head_dim=512"},
    {"gpt_oss", "head_dim=64 sliding_window=128"},
    {"llama4_text", "attention_chunk_size=8192 no_rope_layer_interval=4"},
    {"mimo_v2_flash", "head_dim=192 v_head_dim=128 sliding_window=128 swa_num_key_value_heads=8"},
    // Recurrences.
    {"olmo_hybrid qwen3_5_moe_text qwen3_5_text qwen3_next",
     "full_attention_interval=4 linear_conv_kernel_dim=4"},
    {"qwen3_5_moe_text qwen3_5_text qwen3_next",
     "linear_num_key_heads=16 linear_num_value_heads=32 linear_key_head_dim=128 "
     "linear_value_head_dim=128"},
    {"kimi_linear", "linear_num_heads=32 linear_head_dim=128"},
    {"minimax minimax_m1 minimax_text_01", "full_attention_interval=2"},
    {"bamba falcon_mamba granitemoehybrid mamba mamba2", "usual_layer=\"mamba\""},
    {"falcon_h1", "usual_layer=\"hybrid\" mamba_d_ssm=1024"},
    {"bamba falcon_h1 granitemoehybrid",
     "mamba_n_heads=128 mamba_d_state=256 mamba_chunk_size=256"},
    {"nemotron_h",
     "one_block=true mamba_num_heads=128 mamba_head_dim=64 ssm_state_size=128 n_groups=8"},
    {"mamba2", "one_block=true mamba_num_heads=128 state_size=128 n_groups=8 chunk_size=256"},
    {"falcon_mamba mamba", "one_block=true first_mamba=true state_size=16"},
    {"jamba",
     "first_mamba=true mamba_d_state=16 attn_layer_period=8 attn_layer_offset=4 "
     "expert_layer_period=2 expert_layer_offset=1 num_experts=16 num_experts_per_tok=2"},
    {"lfm2", "block_auto_adjust_ff_dim=true"},
    // Experts.
    {"deepseek_v3 deepseek_v32 deepseek_v4 exaone_moe glm4_moe glm4_moe_lite glm4v_moe_text "
     "glm_moe_dsa hunyuan_v1_moe hy_v3 hy_v4 kimi_k2 kimi_linear llama4_text solar_open",
     "n_shared_experts=1"},
    {"afmoe deepseek_v2 ernie4_5_moe", "n_shared_experts=2"},
    {"afmoe ernie4_5_moe exaone_moe glm4_moe glm4_moe_lite glm4v_moe_text hy_v3 hy_v4 "
     "kimi_linear laguna mimo_v2_flash",
     "first_k_dense_replace=1"},
    {"deepseek_v3 deepseek_v32 glm_moe_dsa step3p5 step3p7", "first_k_dense_replace=3"},
    {"deepseek_v3 deepseek_v32",
     "num_experts=256 num_experts_per_tok=8 moe_intermediate_size=2048 n_group=8 topk_group=4"},
    {"ernie4_5_moe", "num_experts=64 num_experts_per_tok=6 moe_intermediate_size=1536"},
    {"gpt_oss", "num_experts=128 num_experts_per_tok=4"},
    {"llama4_text", "num_experts=16 num_experts_per_tok=1 intermediate_size_mlp=16384"},
    {"minimax mixtral", "num_experts=8 num_experts_per_tok=2"},
    {"qwen3_moe", "num_experts=128 num_experts_per_tok=8 moe_intermediate_size=768"},
    {"qwen3_5_moe_text qwen3_next",
     "moe_intermediate_size=512 shared_expert_intermediate_size=512"},
    {"longcat_flash", "shortcut_experts=true"},
    // A multimodal model's file leaves out even these where they are the defaults.
    {"llama",
     "num_hidden_layers=32 hidden_size=4096 intermediate_size=11008 num_attention_heads=32 "
     "vocab_size=32000"},
    {"mistral mixtral",
     "num_hidden_layers=32 hidden_size=4096 intermediate_size=14336 num_attention_heads=32 "
     "vocab_size=32000"},
    {"llama4_text",
     "num_hidden_layers=48 hidden_size=5120 intermediate_size=8192 num_attention_heads=40 "
     "vocab_size=202048"},
    {"gemma2",
     "num_hidden_layers=26 hidden_size=2304 intermediate_size=9216 num_attention_heads=8 "
     "vocab_size=256000"},
    {"gemma3_text",
     "num_hidden_layers=26 hidden_size=2304 intermediate_size=9216 num_attention_heads=8 "
     "vocab_size=262208"},
    {"qwen2",
     "num_hidden_layers=32 hidden_size=4096 intermediate_size=22016 num_attention_heads=32 "
     "vocab_size=151936"},
});

/// Architectures that `Model` cannot describe, and why.
constexpr auto kRefused = std::to_array<Named<std::string_view>>({
    {"recurrent_gemma rwkv xlstm", "has a kind of recurrent layer that is not modelled"},
    {"zamba zamba2", "shares weights between layers"},
    {"bart t5 whisper", "is an encoder and a decoder"},
    {"bert modernbert roberta vit", "is an encoder"},
});

/// A multimodal model's type may stand for its language model's, which ends in "_text".
bool names_family(std::string_view names, const std::string& type) {
  return std::ranges::any_of(split_fields(names, 0), [&](std::string_view name) {
    return same_name(name, type) || same_name(name, type + "_text");
  });
}

}  // namespace

std::optional<JsonValue> family_defaults(const JsonValue& model_type) {
  const std::string type = model_type.text();
  for (const auto& [names, reason] : kRefused) {
    if (!names_family(names, type)) continue;
    model_type.refuse(fmt::format("the architecture {} {}; choose another decoder-only model",
                                  in_quotes(type), reason));
  }
  bool is_known = false;
  std::vector<std::string_view> keys;
  std::vector<std::string> members;
  for (const auto& [names, settings] : kFamilies) {
    if (!names_family(names, type)) continue;
    is_known = true;
    for (std::string_view rest = settings; !rest.empty();) {
      const std::string_view setting = rest.substr(0, rest.find(' '));
      rest.remove_prefix(std::min(setting.size() + 1, rest.size()));
      const std::string_view key = setting.substr(0, setting.find('='));
      if (std::ranges::count(keys, key) > 0) continue;
      keys.push_back(key);
      members.push_back(fmt::format("\"{}\": {}", key, setting.substr(key.size() + 1)));
    }
  }
  if (!is_known) return std::nullopt;
  return JsonValue::parse(
      {"the defaults of " + type, fmt::format("{{{}}}", fmt::join(members, ", "))});
}

}  // namespace astra::hugging_face
