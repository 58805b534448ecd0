#pragma once

#include <array>
#include <string>

#include "system/core/units.h"
#include "system/input/json/constant.h"
#include "workload/compute/precision.h"

namespace astra {

/// How a GPU computes.
struct Accelerator {
  std::string name;
  bool checked = false;  ///< Against measured training runs.

  double tflops = 0;      ///< Dense, on 16-bit operands.
  double fp8_tflops = 0;  ///< 0 where it has no FP8.
  int processors = 1;     ///< Streaming multiprocessors, or compute units.
  Bytes memory;
  Rate memory_bandwidth;

  double gemm_efficiency = 1;  ///< The share of `tflops` that a very large GEMM sustains.
  double fp8_efficiency = 1;
  double attention_efficiency = 1;  ///< The same for fused attention, forward, on a long sequence.

  /// `wanted`, or the nearest precision that its tensor cores have.
  Precision supported(Precision wanted) const;
  double peak_tflops(Precision precision) const;
};

inline constexpr auto kAcceleratorConstants = std::to_array<Constant<Accelerator>>(
    {{"gemm_efficiency", &Accelerator::gemm_efficiency, 0.4, 0.98, 0.8},
     {"fp8_efficiency", &Accelerator::fp8_efficiency, 0.3, 0.98, 0.7},
     {"attention_efficiency", &Accelerator::attention_efficiency, 0.3, 0.7, 0.6}});

/// From a GPU's preset, of which it is the "compute" part.
Accelerator read_accelerator(const JsonValue& gpu);

}  // namespace astra
