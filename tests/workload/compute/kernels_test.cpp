#include "workload/compute/kernels.h"

#include "astra/presets/platform.h"
#include "tests/support.h"

namespace astra::test {
namespace {

Accelerator h100() {
  return platform_for(plain_cluster("fat-tree", 8).gpu, "megatron-lm", "ideal").accelerator;
}

TEST(Kernels, AHugeGemmRunsAtTheSustainedRate) {
  const Accelerator gpu = h100();
  const double side = 1 << 17;
  const double rate = 2 * side * side * side / in_seconds(gemm_time(gpu, {side, side, side}));
  EXPECT_NEAR(rate / (1e12 * gpu.tflops), gpu.gemm_efficiency, 0.005);
}

TEST(Kernels, OneTileMoreThanAWaveCostsFarMoreThanItsShare) {
  const Accelerator gpu = h100();
  const double wave = 128.0 * gpu.processors;
  const double ratio = gemm_time(gpu, {256, wave + 128, 8192}) / gemm_time(gpu, {256, wave, 8192});
  EXPECT_GT(ratio, 1 + 10.0 / gpu.processors);
}

TEST(Kernels, AThinGemmIsBoundByMemory) {
  const Accelerator gpu = h100();
  const double side = 16384;
  EXPECT_NEAR(gemm_time(gpu, {1, side, side}) / streaming_time(gpu, 2 * side * side), 1, 0.001);
}

}  // namespace
}  // namespace astra::test
