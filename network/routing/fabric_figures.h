#pragma once

#include <vector>

#include "network/topology/topology.h"

namespace astra {

struct TierFigures {
  int switches = 0;
  Rate down;  ///< All its links to the tier below, together.
  Rate up;
};

struct FabricFigures {
  int nvswitches = 0;
  int switches = 0;
  int links = 0;
  std::vector<TierFigures> tiers;  ///< From the leaves up.
  /// The most that the first half of the GPUs can send to the second. The halves part between
  /// NVLink domains if there are several. In an irregular fabric another cut may be narrower.
  Rate bisection;
  /// The links on the longest route. Above 1,024 GPUs, only routes to a sample of them are tried.
  int diameter = 0;
};

/// Throws an InputError if it finds two GPUs with no path between them.
FabricFigures describe(const Topology& topology, Notes& notes);

}  // namespace astra
