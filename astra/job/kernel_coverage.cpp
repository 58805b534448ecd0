#include "astra/job/kernel_coverage.h"

#include <fmt/core.h>

#include <cmath>
#include <memory>

#include "workload/compute/kernel_times.h"
#include "workload/training/layer_work.h"

namespace astra {

void note_kernel_coverage(const ModelJob& job, const TrainingPlan& plan,
                          const ClusterShape& cluster, Notes& notes) {
  if (!job.platform.accelerator.measured) return;
  ModelJob counted = job;
  Accelerator& gpu = counted.platform.accelerator;
  gpu.measured = std::make_shared<const KernelTimes>(*gpu.measured);
  const Training training = training_of(counted, plan, cluster);
  const ModelWork asks_for_each_kernel(training);
  const auto [asked, covered, ratio] = gpu.measured->coverage();
  if (covered == 0) {
    notes.warn(
        fmt::format("the measured kernel times cover none of this plan's {} GEMM and attention "
                    "kernels; measure "
                    "them in the job's precision, and within a factor of four of its sizes",
                    asked));
    return;
  }
  const std::string text = fmt::format(
      "the measured kernel times cover {} of this plan's {} GEMM and attention kernels, at {:.2f} "
      "times the model's for the {}; in training they keep {:g} of their speed",
      covered, asked, ratio, gpu.name, gpu.sustained);
  constexpr double kLikeliestRatio = 1.5;
  if (std::abs(std::log(ratio)) > std::log(kLikeliestRatio)) {
    notes.warn(text + ". Check their unit, and that they are of this GPU");
  } else {
    notes.assume(text);
  }
}

}  // namespace astra
