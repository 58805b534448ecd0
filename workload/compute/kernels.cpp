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
/// The backward pass has five products to the forward pass's two. They run at five sixths of the
/// speed, as every block of keys adds to the queries' gradient in memory.
constexpr double kBackwardProducts = 3;
/// It takes each exponential again, and then the softmax's gradient, but no running maximum.
constexpr double kBackwardSoftmax = 1.5;
/// For each query and unit of width, kernels around it read the output and its gradient (2 bytes),
/// and clear (2) and convert (3) the 32-bit sums.
constexpr double kBackwardBytes = 7;

/// The standard deviation of speed among GPUs of one type, under load.
constexpr double kSpeedSpread = 0.015;

double streaming_seconds(const Accelerator& gpu, double bytes) {
  return bytes / (in_bytes_per_second(gpu.memory_bandwidth) * kMemoryEfficiency);
}

/// Two units that work side by side still stall each other, most of all when they are equally busy.
double side_by_side(double a, double b) { return std::cbrt(a * a * a + b * b * b); }

/// What training keeps of the `benchmark` share, of which `efficiency` is the GPU's own figure.
double held(const Accelerator& gpu, double efficiency, double benchmark) {
  return efficiency / benchmark * gpu.sustained / gpu.nominal_sustained;
}

struct TensorSpeed {
  double flops;
  double tile_depth;
};

TensorSpeed tensor_speed(const Accelerator& gpu, Precision precision) {
  const KernelConstants& kernels = gpu.kernels;
  const NumberFormat format = format_of(precision);
  const double peak = kTera * gpu.peak_tflops(precision);
  if (!format.is_quantised()) {
    return {peak * kernels.gemm * held(gpu, gpu.gemm_efficiency, kernels.gemm), kernels.tile_depth};
  }
  const double kept = peak * held(gpu, gpu.fp8_efficiency, kernels.fp8_gemm);
  if (format.bits == 4) return {kept * kernels.fp4_gemm, kernels.fp4_tile_depth};
  if (format.scales_blocks) return {kept * kernels.block_gemm, kernels.block_tile_depth};
  return {kept * kernels.fp8_gemm, 2 * kernels.tile_depth};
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
  const double flops = kTera * (fp8 && gpu.fp8_tflops > 0 ? gpu.fp8_tflops * kernels.fp8_attention
                                                          : gpu.tflops * kernels.attention);
  const double score = side_by_side(products * 2 * width / flops,
                                    softmax * 1e-9 / (gpu.processors * kernels.softmax_rate));
  const double scores = heads * queries * (keys + kernels.attention_overhead) +
                        gpu.processors * kernels.attention_tail * keys;
  return kAttentionStartSeconds +
         scores * score / held(gpu, gpu.attention_efficiency, kernels.attention);
}

double correction_of(const Accelerator& gpu, FusedAttention attention, bool backward) {
  attention.fp8 = attention.fp8 && gpu.fp8_tflops > 0;
  return gpu.measured ? gpu.measured->correction(attention, backward) : 1;
}

}  // namespace

Time gemm_time(const Accelerator& gpu, const Gemm& gemm) {
  const auto [m, n, k, batch, wanted, output_bytes, grouped] = gemm;
  const Precision precision = gpu.supported(wanted);
  const auto [flops, tile_depth] = tensor_speed(gpu, precision);
  const double arithmetic = 2 * charged_area(gemm, gpu.processors) * (k + tile_depth) / flops;
  const double bytes = batch * ((m + n) * k * format_of(precision).bytes() + m * n * 2);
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
  const double around = 2 * kKernelStartSeconds + streaming_seconds(gpu, bytes);
  return seconds((attention_seconds(gpu, attention, kBackwardProducts, kBackwardSoftmax) + around) *
                 correction_of(gpu, attention, true));
}

Time streaming_time(const Accelerator& gpu, double bytes) {
  return seconds(kKernelStartSeconds + streaming_seconds(gpu, bytes));
}

double slowest_of(int gpus) { return 1 + kSpeedSpread * std::sqrt(2 * std::log(gpus)); }

}  // namespace astra
