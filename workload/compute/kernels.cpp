#include "workload/compute/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "workload/compute/kernel_times.h"

namespace astra {
namespace {

constexpr double kTera = 1e12;
constexpr double kKernelStartSeconds = 2.3e-6;
constexpr double kMemoryEfficiency = 0.83;

struct Tile {
  double m;
  double n;
  double efficiency;  ///< A small tile reuses less of what it loads.
};
constexpr auto kTiles = std::to_array<Tile>({{256, 128, 1},
                                             {128, 256, 1},
                                             {128, 128, 0.95},
                                             {128, 64, 0.91},
                                             {64, 128, 0.91},
                                             {64, 64, 0.83}});
/// Libraries split the work of a last, partial wave, and so win back most of its idle processors.
constexpr double kPartialWaveLoss = 0.3;
/// Experts get unequal numbers of rows, so that on average each leaves half a tile empty.
constexpr double kRaggedRows = 64;
/// A tile's overhead covers writing a 16-bit result. Of the further traffic of adding into a wider
/// one, this share is not hidden behind other tiles' arithmetic.
constexpr double kAccumulationExposed = 0.5;

constexpr double kAttentionStartSeconds = 10e-6;
/// The backward pass has five products to the forward pass's two.
constexpr double kBackwardProducts = 2.5;
/// It takes each exponential again, and then the softmax's gradient.
constexpr double kBackwardSoftmax = 2.2;
/// For each query and unit of width, kernels around it read the output and its gradient (2 bytes),
/// and clear (2) and convert (3) the 32-bit sums.
constexpr double kBackwardBytes = 7;

/// The standard deviation of speed among GPUs of one type, under load.
constexpr double kSpeedSpread = 0.01;
/// The clock that the power limit leaves falls as this power of the tensor cores' use.
constexpr double kThrottleExponent = 0.25;
/// What one processor can stream, as DeepEP's kernels show when they are given few.
constexpr double kProcessorBytesPerSecond = 40e9;

double streaming_seconds(const Accelerator& gpu, double bytes) {
  return bytes / (in_bytes_per_second(gpu.memory_bandwidth) * kMemoryEfficiency);
}

/// An elementwise kernel is held back by its processors too, of which newer GPUs have few more.
double elementwise_seconds(const Accelerator& gpu, double bytes) {
  return std::hypot(streaming_seconds(gpu, bytes),
                    bytes / (gpu.processors * kProcessorBytesPerSecond));
}

/// Two units that work side by side still stall each other, most of all when they are equally busy.
double side_by_side(double a, double b) { return std::cbrt(a * a * a + b * b * b); }

/// What training keeps of the `benchmark` share, of which `efficiency` is the GPU's own figure.
double held(const Accelerator& gpu, double efficiency, double benchmark) {
  return efficiency / benchmark * gpu.sustained / gpu.nominal_sustained;
}

/// A kernel's time in training over that in a benchmark, where it reaches the share `use` of the
/// peak. One that leaves the tensor cores idle draws less power, and keeps more than a large GEMM.
double throttling(const Accelerator& gpu, double kept, double use) {
  const double draw = std::min(1.0, use / gpu.kernels.gemm);
  return std::max(std::pow(draw, kThrottleExponent), std::min(kept, 1.0)) / kept;
}

struct TensorSpeed {
  double share;  ///< Of the peak, in a benchmark.
  double tile_depth;
};

TensorSpeed tensor_speed(const KernelConstants& kernels, const NumberFormat& format) {
  if (!format.is_quantised()) return {kernels.gemm, kernels.tile_depth};
  if (format.bits == 4) return {kernels.fp4_gemm, kernels.fp4_tile_depth};
  // Microscaled factors are applied in the tensor cores, at no cost to their rate.
  if (format.is_microscaled) return {kernels.fp8_gemm, kernels.block_tile_depth};
  if (format.scales_blocks) return {kernels.block_gemm, kernels.block_tile_depth};
  return {kernels.fp8_gemm, 2 * kernels.tile_depth};
}

/// The elements of result that the processors are busy for, with the tile that suits best.
double charged_area(const Gemm& gemm, double processors) {
  double least = INFINITY;
  for (const Tile& tile : kTiles) {
    const double rows =
        gemm.grouped ? std::max(1.0, (gemm.m + kRaggedRows) / tile.m) : std::ceil(gemm.m / tile.m);
    const double waves = gemm.batch * rows * std::ceil(gemm.n / tile.n) / processors;
    const double charged = std::max(1.0, waves + kPartialWaveLoss * (std::ceil(waves) - waves));
    least = std::min(least, charged * processors * tile.m * tile.n / tile.efficiency);
  }
  return least;
}

/// Of a pass whose `products` and `softmax` are these multiples of the forward pass's.
double attention_seconds(const Accelerator& gpu, const FusedAttention& attention, double products,
                         double softmax) {
  const auto [heads, queries, keys, width, fp8] = attention;
  const KernelConstants& kernels = gpu.kernels;
  const bool in_fp8 = fp8 && gpu.fp8_tflops > 0;
  const double at_peak = products * 2 * width / (kTera * (in_fp8 ? gpu.fp8_tflops : gpu.tflops));
  const double score = side_by_side(at_peak / (in_fp8 ? kernels.fp8_attention : kernels.attention),
                                    softmax * 1e-9 / (gpu.processors * kernels.softmax_rate));
  const double scores = heads * queries * (keys + kernels.attention_overhead) +
                        gpu.processors * kernels.attention_tail * keys;
  const double use = heads * queries * keys * at_peak / (scores * score);
  return kAttentionStartSeconds +
         scores * score *
             throttling(gpu, held(gpu, gpu.attention_efficiency, kernels.attention), use);
}

double correction_of(const Accelerator& gpu, FusedAttention attention, bool backward) {
  attention.fp8 = attention.fp8 && gpu.fp8_tflops > 0;
  return gpu.measured ? gpu.measured->correction(attention, backward) : 1;
}

}  // namespace

Time gemm_time(const Accelerator& gpu, const Gemm& gemm) {
  const auto [m, n, k, batch, wanted, output_bytes, grouped] = gemm;
  const Precision precision = gpu.supported(wanted);
  const NumberFormat format = format_of(precision);
  const auto [share, tile_depth] = tensor_speed(gpu.kernels, format);
  const double steps = charged_area(gemm, gpu.processors) * (k + tile_depth);
  const double kept = format.is_quantised() ? held(gpu, gpu.fp8_efficiency, gpu.kernels.fp8_gemm)
                                            : held(gpu, gpu.gemm_efficiency, gpu.kernels.gemm);
  const double arithmetic = 2 * steps / (kTera * gpu.peak_tflops(precision) * share) *
                            throttling(gpu, kept, share * batch * m * n * k / steps);
  const double bytes = batch * ((m + n) * k * format.bytes() + m * n * 2);
  const double memory = streaming_seconds(gpu, bytes);
  const double accumulation =
      kAccumulationExposed * streaming_seconds(gpu, batch * m * n * (output_bytes - 2));
  // A small kernel first lays out a grouped one's products.
  const double start = (grouped ? 2 : 1) * kKernelStartSeconds;
  const double correction =
      gpu.measured ? gpu.measured->correction({m, n, k, batch, precision, 2, grouped}) : 1;
  return seconds(correction * (start + side_by_side(arithmetic, memory)) + accumulation);
}

Time attention_time(const Accelerator& gpu, const FusedAttention& attention) {
  return seconds(attention_seconds(gpu, attention, 1, 1) * correction_of(gpu, attention, false));
}

Time attention_backward_time(const Accelerator& gpu, const FusedAttention& attention) {
  const double bytes = kBackwardBytes * attention.heads * attention.queries * attention.width;
  const double around = 2 * kKernelStartSeconds + elementwise_seconds(gpu, bytes);
  return seconds((attention_seconds(gpu, attention, kBackwardProducts, kBackwardSoftmax) + around) *
                 correction_of(gpu, attention, true));
}

Time streaming_time(const Accelerator& gpu, double bytes) {
  return seconds(kKernelStartSeconds + elementwise_seconds(gpu, bytes));
}

Time memory_time(const Accelerator& gpu, double bytes) {
  return seconds(streaming_seconds(gpu, bytes));
}

double slowest_of(int gpus) { return 1 + kSpeedSpread * std::sqrt(2 * std::log(gpus)); }

}  // namespace astra
