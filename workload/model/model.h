#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "workload/model/mixers.h"

namespace astra {

/// The mixture of experts that replaces the MLP in some layers.
struct Experts {
  int count = 1;
  int top_k = 1;
  int ffn = 1;           ///< Of one routed expert.
  int shared_ffn = 0;    ///< Of all the shared experts together.
  int dense_layers = 0;  ///< The first layers keep a plain MLP,
  int period = 1;        ///< and of the others, all but the last of each `period`.
  int groups = 1;        ///< Of experts that lie side by side. A token's all come from
  int top_groups = 1;    ///< this many of them, which limits the nodes that it visits.
  int latent = 0;        ///< Tokens are narrowed to this width before they are sent; 0 if not.
};

/// A mixer and then an MLP, each with its norm and its residual connection. Either may be absent.
struct Layer {
  std::vector<Mixer> mixers;  ///< Several work side by side on the same input.
  int ffn = 0;                ///< Of its plain MLP.
  bool experts = false;       ///< It has the model's.

  bool has_mlp() const { return ffn > 0 || experts; }
  bool operator==(const Layer&) const = default;
};

/// A decoder-only language model. Its layers are those of `pattern`; without one, each has
/// `attention`, and `ffn` or `experts`.
struct Model {
  std::string name;
  int layers = 1;
  int hidden = 1;
  int ffn = 1;         ///< Of a dense layer's MLP.
  bool gated = false;  ///< An MLP has a gate beside its up projection, as in SwiGLU.
  int vocab = 1;
  bool tied_embeddings = false;
  int learned_positions = 0;  ///< Rows of the position table; 0 with rotary positions.
  int context = 0;            ///< The sequence length it is usually trained at; 0 if unknown.
  Attention attention;
  std::optional<Experts> experts;
  /// The layers in order, repeated for as many as there are.
  std::vector<Layer> pattern;
  /// Multi-token prediction: this many more layers each predict one token further, with the
  /// model's own embedding and head. They are not among `layers`.
  int mtp_layers = 0;
  std::optional<Layer> mtp_layer;  ///< By default like the last layer.
  int residual_streams = 1;        ///< Hyper-connections carry several hidden states.
  int layer_embedding = 0;         ///< The width of a further embedding that each layer looks up.

  bool has_experts(int layer) const;
  /// Without a pattern, layers that see every key are spread evenly, each after its windowed ones.
  Layer layer(int index) const;
  Layer prediction_layer() const { return mtp_layer ? *mtp_layer : layer(layers - 1); }
};

/// The unlike layers of a model, in the order that they first appear.
struct LayerCensus {
  explicit LayerCensus(const Model& model);

  std::vector<Layer> kinds;
  std::vector<int> counts;   ///< For each kind.
  std::vector<int> kind_of;  ///< For each layer.
};

/// Of the layers with experts, and of those without.
inline constexpr int kMostUnlikeLayers = 120;

/// Counts of weights. Biases are left out: they are under 0.1% of any model.
struct LayerParameters {
  std::int64_t dense = 0;   ///< Mixers, norms, router, and the plain or shared MLP.
  std::int64_t routed = 0;  ///< All the routed experts.
};

LayerParameters layer_parameters(const Model& model, const Layer& layer);
/// Of a layer with the model's `attention`.
LayerParameters layer_parameters(const Model& model, bool with_experts);
/// Without the layers for multi-token prediction, as such counts are published.
std::int64_t parameter_count(const Model& model);
/// Those that multi-token prediction adds.
std::int64_t prediction_parameter_count(const Model& model);
/// Those that one token passes through.
std::int64_t active_parameter_count(const Model& model);

}  // namespace astra
