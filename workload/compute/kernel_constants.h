#pragma once

#include <array>

#include "system/input/json/constant.h"

namespace astra {

/// How a GPU runs one kernel by itself, in a benchmark too short for its clock to fall. The
/// defaults are the H100's, rounded. docs/methods/kernels.md has the formulas.
struct KernelConstants {
  /// The share of its format's peak that an endless GEMM reaches.
  double gemm = 0.8;
  double fp8_gemm = 0.75;
  double block_gemm = 0.7;  ///< FP8 that is scaled by blocks, apart from MXFP8.
  double fp4_gemm = 0.5;
  /// Filling a tile's pipeline and writing it out cost as much as this many more steps along k.
  double tile_depth = 100;  ///< In 16 bits. The same time is twice as many steps in FP8.
  double block_tile_depth = 500;
  double fp4_tile_depth = 500;

  /// The share of the peak that attention's two products reach, were there no softmax.
  double attention = 0.65;
  double fp8_attention = 0.4;
  double softmax_rate = 20;  ///< Scores a nanosecond on one processor, were there no products.
  /// Masked work on the diagonal and the set-up of a block of queries, in keys.
  double attention_overhead = 200;
  /// Blocks are of unequal length, and at the end each processor idles for this many queries.
  double attention_tail = 128;
};

inline constexpr auto kKernelConstants = [] {
  using K = KernelConstants;
  const auto row = [](std::string_view name, double K::*member, double least, double most) {
    return Constant<K>{name, member, least, most, K{}.*member};
  };
  return std::array{row("gemm", &K::gemm, 0.1, 1),
                    row("fp8_gemm", &K::fp8_gemm, 0.1, 1),
                    row("block_gemm", &K::block_gemm, 0.1, 1),
                    row("fp4_gemm", &K::fp4_gemm, 0.1, 1),
                    row("tile_depth", &K::tile_depth, 0, 1000),
                    row("block_tile_depth", &K::block_tile_depth, 0, 2000),
                    row("fp4_tile_depth", &K::fp4_tile_depth, 0, 4000),
                    row("attention", &K::attention, 0.1, 1),
                    row("fp8_attention", &K::fp8_attention, 0.1, 1),
                    row("softmax_rate", &K::softmax_rate, 2, 100),
                    row("attention_overhead", &K::attention_overhead, 0, 2000),
                    row("attention_tail", &K::attention_tail, 0, 1000)};
}();

}  // namespace astra
