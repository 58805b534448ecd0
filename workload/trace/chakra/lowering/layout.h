#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "workload/trace/chakra/trace.h"

namespace astra::chakra {

/// A process group, or all the like groups of one stage.
struct StageGroup {
  struct Member {
    int stage;
    int channel;
  };

  int communicator = 0;
  std::vector<int> ranks;  ///< Of one group.
  std::vector<Member> members;
};

/// How a trace's ranks and groups become a program's stages and communicators.
struct Layout {
  /// With its ranks a stage, communicators and groups, but no operations.
  Program program;
  std::vector<const RankTrace*> stages;  ///< The rank that stands for each.
  std::vector<StageGroup> groups;
  std::map<std::pair<Worker, std::int64_t>, int> workers;  ///< Their communicators, by stream.
};

/// Makes the stages as wide as it can: a stage's ranks have one graph, their groups tile it by a
/// stride, and their peers are at their own places in other stages. Failing that, each rank is a
/// stage, and the groups are listed.
Layout lay_out(const Trace& trace, int gpus);

}  // namespace astra::chakra
