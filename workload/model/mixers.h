#pragma once

#include <cstdint>
#include <optional>
#include <variant>

// The shapes of what carries information between the tokens of a sequence.

namespace astra {

/// Multi-head latent attention: queries, keys and values are expanded from narrow projections.
struct LatentAttention {
  int query_rank = 0;  ///< 0 where queries come straight from the hidden state.
  int kv_rank = 0;
  int rope_dim = 0;  ///< The part of `head_dim` that carries positions; all heads share its key.

  bool operator==(const LatentAttention&) const = default;
};

/// Sparse attention: a few narrow heads score every key, and a query attends to the best.
struct Indexer {
  int heads = 0;  ///< 0 where the layer reuses an earlier layer's choice.
  int head_dim = 0;
  int top_k = 1;

  bool operator==(const Indexer&) const = default;
};

/// Which of its keys and values a layer projects from the hidden state.
enum class KeyValues : std::uint8_t { kBoth, kKeysAreValues, kBorrowed };

struct Attention {
  int heads = 1;
  int kv_heads = 1;
  int head_dim = 1;  ///< Of queries and keys.
  int value_dim = 1;
  /// The share of layers in which a token sees at most `window` others; the rest see them all.
  double windowed_share = 0;
  int window = 0;
  std::optional<LatentAttention> latent;
  bool chunked = false;  ///< The window does not slide: the sequence is cut into such lengths.
  bool qk_norm = false;
  bool output_gate = false;
  KeyValues key_values = KeyValues::kBoth;
  int query_rank = 0;  ///< Of the queries' projection, where the attention is not latent.
  /// The output's projection narrows each of `output_groups` groups of heads to this first.
  int output_rank = 0;
  int output_groups = 1;
  int compression = 0;  ///< Beyond its window, a query sees one key for each this many tokens.
  std::optional<Indexer> indexer;

  /// Of the narrow projection that its queries are expanded from; 0 if there is none.
  int narrow_query() const { return latent ? latent->query_rank : query_rank; }
  bool operator==(const Attention&) const = default;
};

/// Each head keeps a matrix of keys by values: gated DeltaNet, Kimi's delta attention, or without
/// the delta rule, lightning attention. The output passes through a gate.
struct LinearAttention {
  int key_heads = 1;
  int value_heads = 1;
  int key_dim = 1;
  int value_dim = 1;
  int convolution = 0;  ///< Tokens that a filter before it spans.
  bool delta_rule = true;
  int decay_rank = 0;  ///< Of the projection to a decay for each channel; 0 with one for each head.
  int gate_rank = 0;   ///< 0 where the gate's projection is of full rank.

  bool operator==(const LinearAttention&) const = default;
};

/// Mamba-2, or with a `step_rank` the first Mamba, whose every channel is a head.
struct StateSpace {
  int heads = 1;
  int head_dim = 1;
  int state = 1;
  int groups = 1;  ///< Of heads that share the state's input and output vectors.
  int convolution = 4;
  int chunk = 128;  ///< Tokens that its kernels take at a time.
  int step_rank = 0;

  bool operator==(const StateSpace&) const = default;
};

/// A filter over a few tokens between two gates, as in LFM2.
struct ShortConvolution {
  int taps = 3;

  bool operator==(const ShortConvolution&) const = default;
};

using Mixer = std::variant<Attention, LinearAttention, StateSpace, ShortConvolution>;

std::int64_t mixer_parameters(const Mixer& mixer, int hidden);
/// Those of them that each tensor-parallel rank holds whole.
std::int64_t replicated_parameters(const Mixer& mixer, int hidden);

/// How many keys a query sees on average in a text of `length` tokens, under the causal mask and
/// any window, compression or indexer.
double visible_keys(const Attention& attention, double length);
/// How many its indexer scores.
double indexed_keys(const Attention& attention, double length);

}  // namespace astra
