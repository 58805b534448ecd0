#pragma once

#include "astra/presets/platform.h"

namespace astra {

/// Says which of the GPU, the precision and the stack no measured runs check, and what became of a
/// profile's calibration. Each counts as checked only where runs of several model families do.
void note_unchecked(const TrainingPlan& plan, const Platform& platform, Notes& notes);

}  // namespace astra
