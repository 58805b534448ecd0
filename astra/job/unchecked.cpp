#include "astra/job/unchecked.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace astra {

void note_unchecked(const TrainingPlan& plan, const Platform& platform, Notes& notes) {
  const Accelerator& gpu = platform.accelerator;
  const Precision precision = gpu.supported(plan.precision);
  if (precision != plan.precision) {
    notes.warn(format_of(precision).is_quantised()
                   ? fmt::format("the {} has no {}, so the job runs in {}", gpu.name,
                                 name_of(kPrecisions, plan.precision),
                                 name_of(kPrecisions, precision))
                   : fmt::format("the {} has no FP8, so the job runs in 16 bits", gpu.name));
  }
  if (!gpu.calibration_note.empty()) notes.assume(gpu.calibration_note);

  std::vector<std::string> unchecked;
  if (!gpu.checked) {
    unchecked.push_back("the " + gpu.name);
  } else if (format_of(precision).is_quantised() &&
             std::ranges::count(gpu.checked_precisions, precision) == 0) {
    unchecked.push_back(fmt::format("{} on the {}", name_of(kPrecisions, precision), gpu.name));
  }
  if (!platform.stack.checked) unchecked.push_back("the stack " + platform.stack.name);
  if (unchecked.empty()) return;
  notes.assume(fmt::format(
      "unchecked: {}. The presets were not compared with measured runs of several model "
      "families there; `simai calibrate` fits them to yours",
      fmt::join(unchecked, ", and ")));
}

}  // namespace astra
