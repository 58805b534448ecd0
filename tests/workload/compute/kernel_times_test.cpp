#include "workload/compute/kernel_times.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "astra/presets/platform.h"
#include "tests/support.h"

namespace astra::test {
namespace {

/// With no power limit, so that its times are those of a benchmark.
Accelerator benchmarked(const std::string& name) {
  Accelerator gpu = platform_for(find_gpu(name), "megatron-lm", "nccl").accelerator;
  gpu.sustained = 1;
  return gpu;
}

Accelerator h100_with(const std::string& table) {
  Accelerator gpu = benchmarked("H100");
  Notes notes;
  gpu.measured =
      std::make_shared<KernelTimes>(read_kernel_table({"t.csv", table}, gpu, notes).rows, gpu);
  return gpu;
}

/// Of `gpu`'s GEMMs from 1,024 to 16,384 in each size, at `factor` times the model's.
std::string gemm_table(const Accelerator& gpu, double factor) {
  std::string text = "m,n,k,time_us\n";
  for (int i = 0; i < 125; ++i) {
    const Gemm gemm{1024.0 * (1 << i % 5), 1024.0 * (1 << i / 5 % 5), 1024.0 * (1 << i / 25)};
    text += fmt::format("{},{},{},{}\n", gemm.m, gemm.n, gemm.k,
                        factor * in_microseconds(gemm_time(gpu, gemm)));
  }
  return text;
}

TEST(KernelTimes, AMeasuredShapeTakesItsTimeAndAFarOneTheModels) {
  const Accelerator gpu = h100_with("m,n,k,time_us\n4096,8192,4096,900\n4096,8192,8192,700\n");
  EXPECT_NEAR(in_microseconds(gemm_time(gpu, {4096, 8192, 4096})), 900, 0.01);
  EXPECT_NEAR(in_microseconds(gemm_time(gpu, {4096, 8192, 8192})), 700, 0.01);
  for (const Gemm& far : {Gemm{4096, 8192, 1024}, Gemm{4096, 8192, 4096, 1, Precision::kFp8}}) {
    EXPECT_EQ(gemm_time(gpu, far), gemm_time(benchmarked("H100"), far));
  }
  EXPECT_EQ(gpu.measured->coverage().asked, 4);
  EXPECT_EQ(gpu.measured->coverage().covered, 2);
}

TEST(KernelTimes, ShapesBetweenThoseMeasuredTakeTheirRatio) {
  const Accelerator model = benchmarked("H100");
  const Accelerator gpu = h100_with(gemm_table(model, 1.4));
  Dice dice(1);
  const auto size = [&] { return 1.0 * dice.between(1024, 16384); };
  for (int trial = 0; trial < 100; ++trial) {
    const Gemm gemm{size(), size(), size()};
    EXPECT_NEAR(gemm_time(gpu, gemm) / gemm_time(model, gemm), 1.4, 0.005);
  }
}

TEST(KernelTimes, BackwardAttentionFollowsForwardUnlessItIsMeasured) {
  const std::string forward = "kernel,heads,seq,head_dim,time_us\nattention,32,4096,128,500\n";
  const FusedAttention kernel{32, 4096, 4097 / 2.0, 256};
  const Accelerator model = benchmarked("H100");
  const double ratio = attention_backward_time(model, kernel) / attention_time(model, kernel);
  EXPECT_NEAR(in_microseconds(attention_backward_time(h100_with(forward), kernel)), 500 * ratio,
              0.1);
  const Accelerator both = h100_with(forward + "attention-backward,32,4096,128,900\n");
  EXPECT_NEAR(in_microseconds(attention_backward_time(both, kernel)), 900, 0.1);
}

TEST(KernelTimes, BadTablesAreRefusedAtTheirLine) {
  for (const auto& [table, complaint] :
       {std::pair{"a,b\n1,2\n", "t.csv:1: this is no table of kernels"},
        {"m,n,k,time_us\n", "t.csv:1: no row"},
        {"m,n,k,time_us\n1,,1,5\n", "t.csv:2: this kernel has no n"},
        {"m,n,k\n1,1,1\n", "t.csv:2: this kernel has no time_us"},
        {"m,n,k,time_us\n1,1,1,-5\n", "t.csv:2"},
        {"precision,m,n,k,time_us\nnvfp4,1,1,1,5\n", "the H100 has no nvfp4"}}) {
    EXPECT_THAT(refusal([text = table] { h100_with(text); }), HasSubstr(complaint));
  }
}

TEST(KernelTimes, RunsAndSweepsUseThemAndSayHowManyTheyCover) {
  const Scratch scratch;
  const std::string table = scratch.write("slow.csv", gemm_table(benchmarked("H100"), 1.4));
  const std::string cluster =
      scratch.write("t.json", R"({"fabric": "rail-optimized", "gpu": "H100", "gpus": 8})");
  std::vector<std::string> words{"-m", "llama3-8b", "-n", cluster, "--global-batch",
                                 "8",  "--tp",      "2"};
  const auto compute_us = [&] {
    std::vector<std::string> as_json = words;
    as_json.emplace_back("--json");
    return nlohmann::json::parse(simai(scratch, as_json).out)["compute_us"].get<double>();
  };
  const double modelled = compute_us();
  words.insert(words.end(), {"--kernel-times", table, table});
  // GEMMs are most of a dense model's compute, but not all.
  EXPECT_THAT(compute_us() / modelled, testing::AllOf(testing::Gt(1.15), testing::Lt(1.4)));
  EXPECT_THAT(simai(scratch, words).out, HasSubstr("kernel times cover"));
  words.insert(words.begin(), "sweep");
  words.insert(words.end(), {"--pp", "1", "--cp", "1", "--micro-batch", "1", "--confirm", "0"});
  words.emplace_back("--json");
  EXPECT_THAT(simai(scratch, words).out, HasSubstr("kernel times cover"));
}

TEST(KernelTimes, CalibrateFindsTheConstantsThatMadeATable) {
  const Scratch scratch;
  Accelerator gpu = benchmarked("H100");
  gpu.set_kernels({.gemm = 0.6, .tile_depth = 300});
  const std::string table = scratch.write("own.csv", gemm_table(gpu, 1));
  EXPECT_THAT(simai(scratch, {"calibrate", table}).err, HasSubstr("add --gpu"));
  ASSERT_EQ(simai(scratch, {"calibrate", table, "--gpu", "H100"}).status, 0);
  const Accelerator fitted =
      platform_for(find_gpu("H100"), "nemo", scratch.path("out/profile.json")).accelerator;
  EXPECT_NEAR(fitted.kernels.gemm, 0.6, 0.005);
  EXPECT_NEAR(fitted.kernels.tile_depth, 300, 15);
  EXPECT_NEAR(fitted.gemm_efficiency, 0.6 * fitted.sustained, 0.005);
}

TEST(KernelAccuracy, EachGpuIsWithinItsErrorOnTrainingSizes) {
  if (shared_folder().empty()) GTEST_SKIP() << "no measurements";
  std::vector<std::tuple<std::string, std::string, double>> tables{
      {"A100", "a100_gemm", 0.08},      {"A100", "a100_attention_fwd", 0.08},
      {"H100", "h100_gemm_2026", 0.05}, {"H100", "h100_attention_fwd_2026", 0.08},
      {"H100", "h100_mla_fwd", 0.09},   {"H800", "h800_grouped_gemm_prefill", 0.10}};
  for (const std::string gpu : {"h200", "b200", "gb200", "b300", "gb300"}) {
    tables.insert(tables.end(), {{gpu, gpu + "_gemm", 0.09},
                                 {gpu, gpu + "_attention_fwd", 0.09},
                                 {gpu, gpu + "_mla_fwd", 0.10}});
  }
  for (const auto& [name, file, most] : tables) {
    const Accelerator gpu = benchmarked(name);
    Notes notes;
    const TextFile text = read_text_file(shared_folder() / "measured/kernels" / (file + ".csv"));
    std::map<std::string, std::pair<double, int>> errors;
    for (const KernelRow& row : read_kernel_table(text, gpu, notes).rows) {
      if (!row.is_training_sized()) continue;
      auto& [sum, rows] = errors[row.kind()];
      sum += std::abs(row.predicted(gpu) / row.time - 1);
      ++rows;
    }
    EXPECT_FALSE(errors.empty()) << file;
    for (const auto& [kind, error] : errors) {
      EXPECT_LT(error.first / error.second, most) << file << ": " << kind;
    }
  }
}

}  // namespace
}  // namespace astra::test
