#include "workload/compute/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace astra {
namespace {

constexpr double kTera = 1e12;
constexpr double kKernelStartSeconds = 2.6e-6;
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
/// Filling a tile's pipeline and writing it out cost as much as this many more steps along k.
constexpr double kTileOverheadDepth = 224;
/// Libraries split the work of a last, partial wave, and so win back some of its idle processors.
constexpr double kPartialWaveLoss = 0.5;
/// A tile's overhead covers writing a 16-bit result. Of the further traffic of adding into a wider
/// one, this share is not hidden behind other tiles' arithmetic.
constexpr double kAccumulationExposed = 0.5;

constexpr double kAttentionStartSeconds = 16e-6;
/// Fused attention's backward pass does 2.5 times the arithmetic, at five sixths of the speed.
constexpr double kAttentionBackwardRatio = 3;
constexpr double kQueriesPerBlock = 128;
/// Masked work on the diagonal and the set-up of a block, in keys.
constexpr double kAttentionOverheadKeys = 313;

/// The standard deviation of speed among GPUs of one type, under load.
constexpr double kSpeedSpread = 0.015;

double streaming_seconds(const Accelerator& gpu, double bytes) {
  return bytes / (in_bytes_per_second(gpu.memory_bandwidth) * kMemoryEfficiency);
}

}  // namespace

Time gemm_time(const Accelerator& gpu, const Gemm& gemm) {
  const auto [m, n, k, batch, precision, output_bytes, grouped] = gemm;
  const bool fp8 = format_of(precision).is_quantised();
  double least_area = INFINITY;
  for (const Tile& tile : kTiles) {
    const double waves = batch * std::ceil(m / tile.m) * std::ceil(n / tile.n) / gpu.processors;
    const double charged = std::max(1.0, waves + kPartialWaveLoss * (std::ceil(waves) - waves));
    least_area = std::min(least_area, charged * gpu.processors * tile.m * tile.n / tile.efficiency);
  }
  // The overhead takes the same time whatever the operands' width.
  const double rate = kTera * gpu.tflops * gpu.gemm_efficiency;
  const double inner_rate = fp8 ? kTera * gpu.fp8_tflops * gpu.fp8_efficiency : rate;
  const double arithmetic = 2 * least_area * (k / inner_rate + kTileOverheadDepth / rate);
  const double bytes = batch * ((m + n) * k * (fp8 ? 1 : 2) + m * n * 2);
  const double accumulation =
      kAccumulationExposed * streaming_seconds(gpu, batch * m * n * (output_bytes - 2));
  return seconds(kKernelStartSeconds + std::max(arithmetic, streaming_seconds(gpu, bytes)) +
                 accumulation);
}

Time attention_time(const Accelerator& gpu, const FusedAttention& attention) {
  const auto [heads, queries, keys, width, fp8] = attention;
  // Blocks are of unequal length, and at the end each processor idles for about one of them.
  const double idle = gpu.processors * kQueriesPerBlock * keys;
  const double pairs = heads * queries * (keys + kAttentionOverheadKeys) + idle;
  return seconds(kAttentionStartSeconds +
                 2 * width * pairs / (kTera * gpu.tflops * gpu.attention_efficiency));
}

Time attention_backward_time(const Accelerator& gpu, const FusedAttention& attention) {
  return attention_time(gpu, attention).scaled(kAttentionBackwardRatio);
}

Time streaming_time(const Accelerator& gpu, double bytes) {
  return seconds(kKernelStartSeconds + streaming_seconds(gpu, bytes));
}

double slowest_of(int gpus) { return 1 + kSpeedSpread * std::sqrt(2 * std::log(gpus)); }

}  // namespace astra
