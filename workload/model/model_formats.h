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
inline constexpr int kMostTokens = 1 << 30;  ///< In a vocabulary or a sequence.

/// The width of a head where a file gives none.
int even_head_dim(int hidden, const JsonValue& heads);

/// The count of key and value heads, which must divide the `heads`.
int read_kv_heads(const JsonValue& kv_heads, int heads);

/// All but the name of the model in a Hugging Face config.json.
Model read_hugging_face(const JsonValue& root, Notes& notes);

}  // namespace astra
