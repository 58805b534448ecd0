#include "workload/compute/kernels.h"

#include "astra/presets/platform.h"
#include "tests/support.h"

namespace astra::test {
namespace {

Accelerator preset(const std::string& name) {
  return platform_for(find_gpu(name), "megatron-lm", "ideal").accelerator;
}

/// As in a benchmark, where nothing is throttled.
Accelerator unthrottled(const std::string& name) {
  Accelerator gpu = preset(name);
  gpu.sustained = 1;
  gpu.fp8_efficiency /= gpu.quantised_gain;
  return gpu;
}

TEST(Kernels, AHugeGemmRunsAtTheSustainedRate) {
  const Accelerator gpu = preset("H100");
  const double side = 1 << 17;
  const double rate = 2 * side * side * side / in_seconds(gemm_time(gpu, {side, side, side}));
  EXPECT_NEAR(rate / (1e12 * gpu.tflops), gpu.gemm_efficiency, 0.005);
}

TEST(Kernels, OneTileMoreThanAWaveCostsFarMoreThanItsShare) {
  const Accelerator gpu = unthrottled("H100");
  const double wave = 128.0 * gpu.processors;
  const double ratio = gemm_time(gpu, {256, wave + 128, 8192}) / gemm_time(gpu, {256, wave, 8192});
  EXPECT_GT(ratio, 1 + 10.0 / gpu.processors);
}

TEST(Kernels, AThinGemmIsBoundByMemory) {
  const Accelerator gpu = unthrottled("H100");
  const double side = 16384;
  EXPECT_NEAR(gemm_time(gpu, {1, side, side}) / memory_time(gpu, 2 * side * side), 1, 0.02);
}

TEST(Kernels, EachPrecisionHasItsOwnPeakAndShare) {
  const Accelerator gpu = unthrottled("B300");
  const double side = 1 << 20;
  for (const auto& [precision, tflops] : {std::pair{Precision::kFp8, 4500 * gpu.kernels.fp8_gemm},
                                          {Precision::kMxfp8, 4500 * gpu.kernels.fp8_gemm},
                                          {Precision::kNvfp4, 13500 * gpu.kernels.fp4_gemm}}) {
    const Time time = gemm_time(gpu, {side, side, side, 1, precision});
    EXPECT_NEAR(2e-12 * side * side * side / in_seconds(time) / tflops, 1, 0.005);
  }
}

TEST(Kernels, AKernelThatLeavesTheTensorCoresIdleIsThrottledLess) {
  Accelerator gpu = unthrottled("H100");
  const auto slowdown = [&](const Gemm& gemm) {
    gpu.sustained = 1;
    const Time benchmark = gemm_time(gpu, gemm);
    gpu.sustained = 0.8;
    return gemm_time(gpu, gemm) / benchmark;
  };
  const double side = 1 << 18;
  EXPECT_NEAR(slowdown({side, side, side}), 1 / 0.8, 0.005);
  // Half of each tile's rows are empty.
  EXPECT_NEAR(slowdown({64, side, side, 1, Precision::kBf16, 2, true}), 1, 0.06);
  EXPECT_EQ(slowdown({1, 1, 1}), 1);
}

TEST(Kernels, AnElementwiseKernelIsHeldByItsProcessorsToo) {
  Accelerator gpu = preset("B200");
  gpu.memory_bandwidth = gpu.memory_bandwidth * 100;
  EXPECT_NEAR(in_seconds(streaming_time(gpu, 40e9 * gpu.processors)), 1, 0.001);
}

TEST(Kernels, AFormatThatAGpuLacksRunsAsTheNearestThatItHas) {
  EXPECT_EQ(preset("B200").supported(Precision::kNvfp4), Precision::kNvfp4);
  EXPECT_EQ(preset("H100").supported(Precision::kNvfp4), Precision::kFp8Block);
  EXPECT_EQ(preset("A100").supported(Precision::kMxfp8), Precision::kBf16);
  EXPECT_EQ(preset("H100").peak_tflops(Precision::kNvfp4), preset("H100").fp8_tflops);
}

TEST(Kernels, AnExpertLeavesHalfATileEmpty) {
  const Accelerator gpu = unthrottled("H100");
  Gemm gemm{1024, 8192, 8192, 66};
  const Time dense = gemm_time(gpu, gemm);
  gemm.grouped = true;
  EXPECT_NEAR(gemm_time(gpu, gemm) / dense, (1024 + 64) / 1024.0, 0.01);
}

TEST(Kernels, NarrowHeadsAreBoundByTheSoftmax) {
  const Accelerator gpu = unthrottled("B200");
  const double length = 1 << 20;
  const Time time = attention_time(gpu, {64, length, length, 16});
  const double rate = 1e9 * gpu.processors * gpu.kernels.softmax_rate;
  EXPECT_NEAR(64 * length * length / in_seconds(time) / rate, 1, 0.01);
}

TEST(Kernels, WideHeadsTakeFiveProductsBackwardForTwo) {
  const FusedAttention attention{64, 1 << 18, 1 << 17, 1024};
  const Accelerator gpu = unthrottled("H100");
  EXPECT_NEAR(attention_backward_time(gpu, attention) / attention_time(gpu, attention), 5.0 / 2,
              0.02);
}

}  // namespace
}  // namespace astra::test
