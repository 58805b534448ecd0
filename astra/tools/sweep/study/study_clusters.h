#pragma once

#include "astra/tools/sweep/study/hardware_study.h"
#include "system/input/json/json_input.h"

namespace astra {

/// Fills in the study's clusters, built and unbuilt: the file's "topology", under each of its
/// "clusters", under each combination of its "axes".
void read_clusters(const JsonValue& root, HardwareStudy& study, Notes& notes);

}  // namespace astra
