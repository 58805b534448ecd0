#pragma once

#include <array>
#include <cstdint>

#include "system/input/text/names.h"

namespace astra {

/// The format of the operands of a linear layer's GEMMs. All else stays in 16 bits or more.
enum class Precision : std::uint8_t { kBf16, kFp16, kFp8, kFp8Block, kMxfp8, kNvfp4 };

inline constexpr auto kPrecisions =
    std::to_array<Named<Precision>>({{"bf16", Precision::kBf16},
                                     {"fp16", Precision::kFp16},
                                     {"fp8", Precision::kFp8},
                                     {"fp8-block", Precision::kFp8Block},
                                     {"mxfp8", Precision::kMxfp8},
                                     {"nvfp4", Precision::kNvfp4}});

struct NumberFormat {
  int bits;
  double scale_bytes = 0;  ///< An activation's scaling factors, for each element.
  /// Scales run along rows, so that a GEMM on the transpose needs a copy quantised by columns.
  bool scales_blocks = false;
  /// What a GPU that lacks it runs in its place.
  Precision fallback = Precision::kBf16;
  bool is_microscaled = false;  ///< The tensor cores themselves apply the scales.

  constexpr bool is_quantised() const { return bits < 16; }
  constexpr double bytes() const { return bits / 8.0 + scale_bytes; }
};

constexpr NumberFormat format_of(Precision precision) {
  switch (precision) {
    case Precision::kFp8: return {8};
    case Precision::kFp8Block: return {8, 4.0 / 128, true};
    case Precision::kMxfp8: return {8, 1.0 / 32, true, Precision::kFp8Block, true};
    case Precision::kNvfp4: return {4, 1.0 / 16, true, Precision::kMxfp8, true};
    default: return {16};
  }
}

}  // namespace astra
