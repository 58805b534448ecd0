#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "system/result/record.h"
#include "system/runtime/job.h"
#include "system/runtime/shortcuts/code.h"

namespace astra {

/// The interpreter's `RoutineLookup`. It follows each rank through the delays of code in which no
/// collective is fused, so that records group computes alike with shortcuts and without.
class RoutineCursor {
 public:
  RoutineCursor(std::span<const Job> jobs, std::span<const JobCode> codes)
      : jobs_(jobs), codes_(codes), positions_(jobs.size()) {}

  int operator()(int job, int rank, Time duration) {
    Position& at = positions_[job][rank];
    int routine = Activity::kNone;
    while (at.left.is_zero()) {
      const StageCode& code = codes_[job].stages[rank / jobs_[job].program.ranks_per_stage];
      if (at.next == code.steps.size()) at.next = 0;
      at.rounds.resize(code.loop_depth);
      const Step& step = code.steps[at.next++];
      if (step.kind == Step::Kind::kLoop) at.next -= end_round(step, at.rounds[step.depth]);
      if (step.kind == Step::Kind::kDelay) at.left = step.duration;
      routine = step.routine;
    }
    at.left -= duration;
    return routine;
  }

 private:
  struct Position {
    std::size_t next = 0;
    std::vector<std::int64_t> rounds;
    Time left;  ///< Of the delay that the rank is in.
  };

  std::span<const Job> jobs_;
  std::span<const JobCode> codes_;
  std::vector<std::unordered_map<int, Position>> positions_;  ///< By job and rank.
};

}  // namespace astra
