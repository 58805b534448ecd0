#pragma once

#include <cstddef>
#include <vector>

#include "system/core/memory.h"

namespace astra {

/// What a backend keeps for each group of each prepared operation, in one array.
template <class Run>
class RunTable {
 public:
  /// The runs that are added next are those of a further operation, from group 0.
  void begin_operation() { firsts_.push_back(runs_.size()); }
  void add(const Run& run) { runs_.push_back(run); }

  std::size_t id_of(int operation, int group) const { return firsts_[operation] + group; }
  Run& operator[](std::size_t id) { return runs_[id]; }
  const Run& operator[](std::size_t id) const { return runs_[id]; }

 private:
  HugeVector<Run> runs_;
  std::vector<std::size_t> firsts_;  ///< By operation.
};

}  // namespace astra
