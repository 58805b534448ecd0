#pragma once

#include <cstdint>
#include <vector>

#include "system/collective/operation_map.h"
#include "system/result/record.h"
#include "system/result/result.h"
#include "system/runtime/job.h"
#include "system/runtime/network_backend.h"

namespace astra {

/// One instruction of a stage's flat code.
struct Step {
  enum class Kind : std::uint8_t {
    kDelay,       ///< Lets `duration` pass.
    kCompute,     ///< Lets `duration` pass, give or take the rank's jitter and slowdown.
    kMeet,        ///< Waits for the rest of its group on communicator `target`, then `duration`.
    kBlocking,    ///< Issues `operation` on communicator `target`, and waits for it.
    kBackground,  ///< Issues it, and goes on.
    kAwait,       ///< Waits for communicator `target`, or all, to have `count` left at most.
    kSend,        ///< Sends `operation` on pipe `target`.
    kReceive,     ///< Takes a message from pipe `target`.
    kLoop,        ///< Goes back `target` steps until they have run `count` times.
  };
  static constexpr int kEveryStream = -1;
  static constexpr int kNothing = -1;  ///< The operation of an empty message.

  Kind kind;
  std::uint8_t depth = 0;  ///< Of a loop: how many loops are nested inside it.
  int target = 0;
  int operation = 0;
  int label = 0;
  Time duration;
  std::int64_t count = 0;
  /// Of a meeting that stands for overlap: a rank computes for `lead` before it waits, and loses
  /// nothing if it comes up to `slack` before the last of its group.
  Time lead;
  Time slack;
  int routine = 0;  ///< What it stands for, if the run is watched.
};

/// A stage's code, and the part of its result that is known before it runs.
struct StageCode {
  std::vector<Step> steps;
  int loop_depth = 0;
  std::int64_t operations_run = 0;  ///< How many one rank issues to the backend.
  Ledger fixed;
  std::vector<PassResult> fixed_passes;  ///< By label.
  std::vector<bool> runs_layer;
};

/// The messages with one tag from one stage to another.
struct Pipe {
  int from_stage;
  int to_stage;
  int tag;

  auto operator<=>(const Pipe&) const = default;
};

struct JobCode {
  std::vector<StageCode> stages;
  std::vector<Pipe> pipes;
};

/// Flattens programs into steps.
///
/// With `fuse`, a blocking collective that is sure to run alone is timed once, and merged with
/// the compute and the like collectives that follow it: a whole chunk of layers then costs a
/// group one meeting, not an event a layer. So is one that overlaps only compute. Where nothing
/// contends and no compute varies, a stage's ranks stay in step and need not meet at all, and any
/// collective that is awaited in the block that issues it becomes part of a plain delay.
class Compiler {
 public:
  /// `jobs` must outlive it. A job with a slow rank is compiled as if `compute_varies`.
  Compiler(const std::vector<Job>& jobs, const ClusterShape& cluster, NetworkBackend& backend,
           bool fuse, bool compute_varies);

  /// Fills in what `record` can know before the run, if it is given.
  JobCode compile(const Job& job, Record* record = nullptr);

  /// What the code compiled so far leaves to the backend. Steps index this.
  const std::vector<Operation>& operations() const { return operations_; }
  /// Whether each stage's ranks stay in step, so that its code holds no meeting and no jitter.
  bool in_step() const { return in_step_; }

 private:
  class StageCompiler;

  int operation_id(const Operation& operation);
  Time time_alone(const Operation& operation);

  const std::vector<Job>& jobs_;
  const ClusterShape& cluster_;
  NetworkBackend& backend_;
  bool fuse_;
  bool jitters_;
  bool in_step_;
  // Of the job being compiled.
  bool compute_varies_ = false;
  bool nvlink_is_private_ = false;
  std::vector<Operation> operations_;
  OperationMap<int> operation_ids_;
  OperationMap<Time> times_alone_;
};

}  // namespace astra
