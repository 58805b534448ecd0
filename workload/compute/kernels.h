#pragma once

#include "workload/compute/accelerator.h"

// How long one kernel keeps a GPU busy in training. Casts, permutations and rotary positions are
// kernels of their own. docs/methods/kernels.md has the formulas, and their errors.

namespace astra {

/// `batch` products of an m × k and a k × n matrix.
struct Gemm {
  double m;
  double n;
  double k;
  double batch = 1;
  Precision precision = Precision::kBf16;
  double output_bytes = 2;  ///< Moved for each element of the result.
  bool grouped = false;  ///< The products are experts', run by one kernel, and `m` is their mean.
};

/// The slower of its arithmetic, in whole tiles and waves of them, and its memory traffic.
Time gemm_time(const Accelerator& gpu, const Gemm& gemm);

/// One forward pass of fused attention.
struct FusedAttention {
  double heads;  ///< Over all the sequences.
  double queries;
  double keys;   ///< That a query sees, on average.
  double width;  ///< Of a head's key and value together.
  bool fp8 = false;
};

/// The slower of its two products and its softmax.
Time attention_time(const Accelerator& gpu, const FusedAttention& attention);
Time attention_backward_time(const Accelerator& gpu, const FusedAttention& attention);

/// An elementwise kernel of a framework, which moves `bytes`.
Time streaming_time(const Accelerator& gpu, double bytes);
/// The same bytes at the pace of the memory alone, with no start.
Time memory_time(const Accelerator& gpu, double bytes);

/// Ranks wait for each other, so a job runs at the pace of its slowest GPU. This is the expected
/// ratio of that one's times to the mean.
double slowest_of(int gpus);

}  // namespace astra
