#pragma once

#include <vector>

#include "astra/tools/sweep/search/sweep.h"

namespace astra {

/// Notes all that a single run of each cluster's winner would, and what went wrong in the reruns.
/// A note that holds for only some of the clusters names them.
void note_sweep_caveats(const std::vector<SweptCluster>& clusters,
                        const std::vector<Ranking>& rankings, const Settings& rerun, Notes& notes);

}  // namespace astra
