#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "system/core/error.h"

namespace astra {

/// The parts of a layer that can each be run again in the backward pass, in place of keeping
/// their activations. The first five make up a layer, and the others lie within them.
enum class Module : std::uint8_t {
  kNorm,
  kProjections,
  kCoreAttention,
  kMlp,
  kActivation,
  kLatentUp,  ///< Latent attention's up projections, with the rotation of positions.
  kDenseMlp,
  kExperts,  ///< All that replaces a dense MLP: the router, the dispatch and both kinds of experts.
  kSharedExperts,
  kExpertActivation,
  /// TorchTitan's policy: attention and every other 16-bit GEMM are kept, and nothing else.
  kPerOperator,
};

/// A set of modules.
class Recompute {
 public:
  static constexpr Recompute none() { return {}; }
  static constexpr Recompute selective() { return none().with(Module::kCoreAttention); }
  static constexpr Recompute full() {
    return selective()
        .with(Module::kNorm)
        .with(Module::kProjections)
        .with(Module::kMlp)
        .with(Module::kActivation);
  }

  constexpr Recompute with(Module module) const {
    Recompute more = *this;
    more.modules_ |= bit(module);
    return more;
  }
  constexpr bool has(Module module) const { return (modules_ & bit(module)) != 0; }
  /// Whether it has the module, or one that the module lies within.
  bool covers(Module module) const;
  bool operator==(const Recompute&) const = default;

 private:
  static constexpr unsigned bit(Module module) { return 1U << static_cast<unsigned>(module); }

  unsigned modules_ = 0;
};

/// "none", "selective", "full", or a list of modules such as "norm,mlp". A list with one of
/// Megatron's names is read as by `parse_megatron_modules`.
Recompute parse_recompute(std::string_view text, const Location& where = {});
/// A list in Megatron's words, such as "mla_up_proj mlp". Its "mlp" is only the dense layers'.
Recompute parse_megatron_modules(std::string_view text, const Location& where = {});
std::string recompute_text(Recompute recompute);
/// Megatron's names for the modules that it covers and Megatron has, with a space before each.
std::string megatron_modules(Recompute recompute, bool has_experts, bool is_latent);

}  // namespace astra
