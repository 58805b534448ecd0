#pragma once

#include "system/core/error.h"
#include "system/input/json/json_input.h"
#include "workload/model/model.h"

// What the readers of models share.

namespace astra {

// Far beyond any model, and small enough that no count of parameters overflows.
inline constexpr int kMostLayers = 2048;
inline constexpr int kMostHidden = 1 << 17;
inline constexpr int kMostFfn = 1 << 20;
inline constexpr int kMostHeads = 4096;
inline constexpr int kMostHeadDim = 4096;
inline constexpr int kMostExperts = 4096;
inline constexpr int kMostMtpLayers = 64;
inline constexpr int kMostStreams = 16;
inline constexpr int kMostTaps = 1024;       ///< Of a convolution.
inline constexpr int kMostTokens = 1 << 30;  ///< In a vocabulary or a sequence.

/// The width of a head where a file gives none.
int even_head_dim(int hidden, const JsonValue& heads);

/// The count of key and value heads, which must divide the `heads`.
int read_kv_heads(const JsonValue& kv_heads, int heads);

int integer_or(const JsonValue& object, std::string_view key, int fallback, int least, int most);
bool flag_or(const JsonValue& object, std::string_view key, bool fallback = false);

/// The keys that describe attention in our own form, at the top of a file or in a kind of layer.
std::vector<std::string_view> attention_keys();
/// What `object` does not give is as in `shape`.
Attention read_attention(const JsonValue& object, Attention shape);
/// The "kinds" of layer in our own form, with their "pattern" and "mtp_kind".
void read_layer_kinds(const JsonValue& root, Model& model);

/// All but the name of the model in a Hugging Face config.json.
Model read_hugging_face(const JsonValue& root, Notes& notes);

}  // namespace astra
