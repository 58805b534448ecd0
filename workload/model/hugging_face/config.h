#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "workload/model/model_formats.h"

namespace astra::hugging_face {

/// One setting, by each of the names that families give it. A '.' leads into a group of keys.
using Keys = std::initializer_list<std::string_view>;

/// A language model's settings, as one of its layers sees them.
class Config {
 public:
  /// The `defaults` hold where the file neither gives a key nor sets it to null.
  Config(const JsonValue& file, JsonValue defaults);

  /// With what the file overrides for that layer.
  Config of_layer(int layer) const;
  int layer() const { return layer_; }

  /// In the file itself.
  std::optional<JsonValue> given(Keys keys) const;
  std::optional<JsonValue> find(Keys keys) const;
  /// Of a list, this layer's item; a short list repeats.
  std::optional<JsonValue> item(Keys keys) const;
  /// Whether a list of layers, counted from `first`, has this one. Absent if there is no list.
  std::optional<bool> lists_layer(Keys keys, int first = 0) const;

  /// A size. The file must give it if the `fallback` is 0.
  int size(Keys keys, int most, int fallback = 0) const;
  /// A count that is 0 if absent.
  int count(Keys keys, int most) const;
  bool flag(Keys keys, bool fallback = false) const;
  /// Whether this layer is the last of a period that the setting gives.
  bool ends_period(Keys keys) const;

 private:
  std::vector<JsonValue> objects_;  ///< The file's own first, and the most particular last.
  std::vector<std::string> nulls_;
  JsonValue defaults_;
  int layer_ = 0;
};

/// What a family's configuration class assumes, and what its code fixes, as keys of a file. It is
/// absent for an unknown `model_type`, and throws for one that `Model` cannot describe.
std::optional<JsonValue> family_defaults(const JsonValue& model_type);

/// What a file says that a layer is.
enum class LayerType : std::uint8_t {
  kFull,
  kSliding,
  kChunked,
  kSparse,
  kCompressed,
  kCompressedSparse,
  kRecurrent,
  kParallel,  ///< Attention beside a recurrence.
  kConvolution,
  kMlp,
  kExperts,
};

LayerType layer_type(const Config& config, Notes& notes);
/// Whether the layer is one that has experts, if the model has any.
bool is_expert_layer(const Config& config);
std::vector<Mixer> read_mixers(const Config& config, LayerType type, int hidden, int layers);

}  // namespace astra::hugging_face
