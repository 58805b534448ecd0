#include "astra/tools/calibrate/kernel_fit.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "astra/measured/runs/kernel_rows.h"
#include "astra/tools/calibrate/least_squares.h"

namespace astra {
namespace {

constexpr double kOtherSizesWeight = 0.05;
constexpr double kKernelOutlierScale = 0.05;
constexpr double kKernelTolerance = 1e-3;
constexpr double kKernelDifference = 1e-3;

using KernelValues = std::vector<double>;  ///< In the order of `kKernelConstants`.

/// Predicted over measured.
double kernel_ratio(const KernelRow& row, Accelerator gpu, const KernelValues& values) {
  KernelConstants kernels;
  for (std::size_t i = 0; i < values.size(); ++i) kernels.*kKernelConstants[i].member = values[i];
  gpu.set_kernels(kernels);
  return row.predicted(std::move(gpu)) / row.time;
}

FitResidual kernel_residual(const KernelRow& row, const Accelerator& gpu, KernelValues values) {
  FitResidual residual{
      .value = [&](const KernelValues& at) { return std::log(kernel_ratio(row, gpu, at)); },
      .weight = row.is_training_sized() ? 1 : kOtherSizesWeight};
  // It rests on the constants that move it.
  const double usual = residual.value(values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double kept = std::exchange(values[i], values[i] + kKernelConstants[i].most / 2);
    if (std::abs(residual.value(values) - usual) > 1e-6) {
      residual.variables.push_back(static_cast<int>(i));
    }
    values[i] = kept;
  }
  return residual;
}

}  // namespace

Fit fit_kernels(const std::vector<KernelRow>& rows, const Accelerator& gpu,
                const CalibrationOptions& options) {
  KernelValues before;
  std::vector<FitVariable> variables;
  for (const Constant<KernelConstants>& constant : kKernelConstants) {
    before.push_back(options.from_neutral ? constant.neutral : gpu.kernels.*constant.member);
    variables.push_back({before.back(), constant.least, constant.most});
  }
  std::vector<FitResidual> all;
  std::array<std::vector<FitResidual>, 2> halves;
  std::vector<bool> touched(before.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].idle_weights) continue;
    all.push_back(kernel_residual(rows[i], gpu, before));
    halves[i % 2].push_back(all.back());
    for (const int variable : all.back().variables) touched[variable] = true;
  }
  if (all.empty()) {
    throw InputError(rows.at(0).where,
                     "experts that ran on unset weights are too fast to fit; add a table of GEMMs");
  }
  const auto fit_to = [&](const std::vector<FitResidual>& residuals) {
    KernelValues values =
        least_squares(variables, residuals,
                      {options.pull, kKernelOutlierScale, kKernelTolerance, kKernelDifference});
    for (double& value : values) value = std::stod(fmt::format("{:.3g}", value));
    return values;
  };
  const KernelValues after = fit_to(all);
  const std::array without{fit_to(halves[1]), fit_to(halves[0])};

  Fit fit{"kernels", "every other row"};
  for (std::size_t i = 0; i < before.size(); ++i) {
    const auto& [name, member, least, most, neutral] = kKernelConstants[i];
    if (!touched[i]) continue;
    fit.constants.push_back({Part::kAccelerator, gpu.name, name, least, most, gpu.kernels.*member,
                             before[i], after[i]});
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto error = [&](const KernelValues& at) { return kernel_ratio(rows[i], gpu, at) - 1; };
    Labels labels = labels_of(rows[i]);
    std::string family = std::exchange(labels.set, "");
    fit.rows.push_back(
        {std::move(labels), std::move(family), error(before), error(after), error(without[i % 2])});
  }
  return fit;
}

}  // namespace astra
