#include "workload/compute/kernel_times.h"

#include <algorithm>
#include <cmath>

namespace astra {
namespace {

constexpr double kReachOctaves = 2;
/// The model's own weight: that of a measurement at five sixths of the reach.
constexpr double kModelWeight = 0.01;
/// Nearer than this, shapes are the same.
constexpr double kSameOctaves = 1e-4;

}  // namespace

KernelTimes::KernelTimes(const std::vector<KernelRow>& rows, const Accelerator& gpu) {
  Samples samples;
  for (const KernelRow& row : rows) {
    const double log_ratio = std::log(row.time / row.predicted(gpu));
    const auto add = [&](const Kernel& kernel) {
      samples[kernel.first].push_back({kernel.second, log_ratio});
    };
    for (const Gemm& gemm : row.gemms) add(kernel_of(gemm));
    if (row.attention) add(kernel_of(*row.attention, row.backward));
  }
  samples_ = std::make_shared<const Samples>(std::move(samples));
}

/// A product and its transpose are the same work.
KernelTimes::Kernel KernelTimes::kernel_of(const Gemm& gemm) {
  const bool quantised = format_of(gemm.precision).is_quantised();
  return {
      {gemm.grouped ? Kind::kGrouped : Kind::kGemm, quantised ? gemm.precision : Precision::kBf16},
      {std::log2(std::min(gemm.m, gemm.n)), std::log2(std::max(gemm.m, gemm.n)), std::log2(gemm.k),
       std::log2(gemm.batch)}};
}

KernelTimes::Kernel KernelTimes::kernel_of(const FusedAttention& attention, bool backward) {
  // Each width of head has a kernel of its own, so that it counts double.
  return {{backward ? Kind::kBackward : Kind::kAttention,
           attention.fp8 ? Precision::kFp8 : Precision::kBf16},
          {std::log2(attention.heads), std::log2(attention.queries), std::log2(attention.keys),
           2 * std::log2(attention.width)}};
}

/// Shepard's method, with Franke and Little's weights.
std::optional<double> KernelTimes::interpolate(Family family, const Shape& shape) const {
  const auto found = samples_->find(family);
  if (found == samples_->end()) return std::nullopt;
  double sum = 0;
  double weights = 0;
  for (const Sample& sample : found->second) {
    double square = 0;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      square += (shape[i] - sample.shape[i]) * (shape[i] - sample.shape[i]);
    }
    if (square >= kReachOctaves * kReachOctaves) continue;
    const double nearness = 1 / std::max(std::sqrt(square), kSameOctaves) - 1 / kReachOctaves;
    sum += nearness * nearness * sample.log_ratio;
    weights += nearness * nearness;
  }
  return weights > 0 ? std::optional(sum / (weights + kModelWeight)) : std::nullopt;
}

double KernelTimes::look_up(const Kernel& kernel) const {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = asked_.try_emplace(kernel);
  std::optional<double>& log_ratio = entry->second;
  if (is_new) {
    const auto [kind, precision] = kernel.first;
    log_ratio = interpolate(kernel.first, kernel.second);
    // The model derives these two from others, whose corrections they then take too.
    if (!log_ratio && kind == Kind::kBackward) {
      log_ratio = interpolate({Kind::kAttention, precision}, kernel.second);
    }
    if (!log_ratio && precision == Precision::kMxfp8) {
      log_ratio = interpolate({kind, Precision::kFp8Block}, kernel.second);
    }
  }
  return std::exp(log_ratio.value_or(0));
}

double KernelTimes::correction(const Gemm& gemm) const { return look_up(kernel_of(gemm)); }

double KernelTimes::correction(const FusedAttention& attention, bool backward) const {
  return look_up(kernel_of(attention, backward));
}

KernelTimes::Coverage KernelTimes::coverage() const {
  const std::scoped_lock lock(mutex_);
  int covered = 0;
  double sum = 0;
  for (const auto& [kernel, log_ratio] : asked_) {
    covered += log_ratio ? 1 : 0;
    sum += log_ratio.value_or(0);
  }
  return {static_cast<int>(asked_.size()), covered, std::exp(sum / std::max(1, covered))};
}

void use_kernel_times(Accelerator& gpu, const std::vector<std::string>& paths, Notes& notes) {
  std::vector<KernelRow> rows;
  for (const std::string& path : paths) {
    const KernelTable table = read_kernel_table(read_text_file(path), gpu, notes);
    rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  }
  gpu.measured = rows.empty() ? nullptr : std::make_shared<const KernelTimes>(rows, gpu);
}

}  // namespace astra
