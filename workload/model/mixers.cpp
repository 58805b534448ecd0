#include "workload/model/mixers.h"

#include <algorithm>
#include <cmath>

namespace astra {
namespace {

/// Of a projection through `rank` values, or of a plain one if that is 0.
std::int64_t factored(std::int64_t inputs, std::int64_t rank, std::int64_t outputs) {
  return rank == 0 ? inputs * outputs : rank * (inputs + outputs);
}

/// A compressor projects to a key and its weight. Where an indexer chooses among the compressed
/// keys, their spans overlap, which takes two of each.
std::int64_t selection_parameters(const Attention& shape, std::int64_t hidden) {
  const std::int64_t pooled = shape.compression == 0 ? 0 : shape.indexer ? 4 : 2;
  const std::int64_t compressor = hidden * pooled * shape.head_dim;
  if (!shape.indexer) return compressor;
  const std::int64_t heads = shape.indexer->heads;
  const std::int64_t query_inputs = shape.narrow_query() > 0 ? shape.narrow_query() : hidden;
  const std::int64_t keys = heads == 0 ? 0 : std::max<std::int64_t>(pooled, 1);
  return compressor + (query_inputs * heads + hidden * keys) * shape.indexer->head_dim +
         hidden * heads;
}

std::int64_t parameters_of(const Attention& shape, std::int64_t hidden) {
  const std::int64_t heads = shape.heads;
  const std::int64_t context = heads * shape.value_dim;
  const std::int64_t output = factored(
      context, shape.output_rank, shape.output_rank > 0 ? shape.output_groups * hidden : hidden);
  std::int64_t keys_and_values = 0;
  if (shape.latent) {
    const auto [query_rank, kv_rank, rope_dim] = *shape.latent;
    keys_and_values =
        hidden * rope_dim + kv_rank * (hidden + heads * (shape.head_dim - rope_dim) + context);
  } else if (shape.key_values != KeyValues::kBorrowed) {
    const int value = shape.key_values == KeyValues::kBoth ? shape.value_dim : 0;
    keys_and_values = hidden * shape.kv_heads * (shape.head_dim + value);
  }
  return factored(hidden, shape.narrow_query(), heads * shape.head_dim) + keys_and_values + output +
         (shape.output_gate ? hidden * context : 0) + selection_parameters(shape, hidden);
}

std::int64_t parameters_of(const LinearAttention& shape, std::int64_t hidden) {
  const std::int64_t heads = shape.value_heads;
  const std::int64_t values = heads * shape.value_dim;
  const std::int64_t qkv = std::int64_t{2} * shape.key_heads * shape.key_dim + values;
  const std::int64_t decay =
      factored(hidden, shape.decay_rank, shape.decay_rank > 0 ? heads * shape.key_dim : heads);
  return (hidden + shape.convolution) * qkv + factored(hidden, shape.gate_rank, values) +
         (shape.delta_rule ? decay + hidden * heads : 0) + values * hidden;
}

std::int64_t parameters_of(const StateSpace& shape, std::int64_t hidden) {
  const std::int64_t inner = std::int64_t{shape.heads} * shape.head_dim;
  const std::int64_t vectors = std::int64_t{2} * shape.groups * shape.state;
  const std::int64_t selection =
      shape.step_rank > 0 ? inner * (2 * shape.step_rank + vectors + shape.state)
                          : (hidden + shape.convolution) * vectors + hidden * shape.heads;
  return inner * (3 * hidden + shape.convolution) + selection;
}

std::int64_t parameters_of(const ShortConvolution& shape, std::int64_t hidden) {
  return hidden * (4 * hidden + shape.taps);
}

/// The mean of min(i, most) for i from 0 to `length`.
double mean_up_to(double length, double most) {
  const double reach = std::min(most, length);
  return reach - reach * reach / (2 * length);
}

}  // namespace

std::int64_t mixer_parameters(const Mixer& mixer, int hidden) {
  return std::visit([&](const auto& shape) { return parameters_of(shape, hidden); }, mixer);
}

std::int64_t replicated_parameters(const Mixer& mixer, int hidden) {
  const auto* shape = std::get_if<Attention>(&mixer);
  if (shape == nullptr) return 0;
  const int keys = shape->latent ? shape->latent->kv_rank + shape->latent->rope_dim : 0;
  return std::int64_t{hidden} * (shape->narrow_query() + keys) +
         selection_parameters(*shape, hidden);
}

double indexed_keys(const Attention& attention, double length) {
  return length / std::max(1, attention.compression) / 2;
}

double visible_keys(const Attention& attention, double length) {
  const double candidates = 2 * indexed_keys(attention, length);
  const double all =
      attention.indexer ? mean_up_to(candidates, attention.indexer->top_k) : candidates / 2;
  if (attention.window == 0) return all;
  const double rest = std::fmod(length, attention.window);
  const double near = attention.chunked
                          ? ((length - rest) * attention.window + rest * rest) / (2 * length)
                          : mean_up_to(length, attention.window);
  return attention.compression > 0 ? near + all : all + attention.windowed_share * (near - all);
}

}  // namespace astra
