#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "system/input/text/names.h"
#include "system/program/program.h"

namespace astra {

/// A forward and a backward pass that run as one.
struct PassPair {
  BlockId before_sends;
  std::optional<BlockId> after_sends;  ///< What neither neighbour waits for.
};

/// The work that a schedule puts in order. Each stage holds `chunks` parts of the model: a
/// micro-batch passes through chunk 0 of every stage, then through chunk 1, and so on.
struct Pipeline {
  /// The block that runs one micro-batch through one chunk of one stage.
  using Work = std::function<BlockId(int stage, int chunk, int micro_batch)>;

  int stages = 1;
  int chunks = 1;
  int micro_batches = 1;
  Bytes message;  ///< What a rank sends on after each chunk, in either direction.
  Work forward;
  Work backward;
  /// The two halves of `backward`, for schedules that put off the weights' gradients.
  Work input_gradient;
  Work weight_gradient;
  /// Optional: `forward` and `backward` where a schedule pairs them, so that each hides its
  /// expert traffic behind the other's compute.
  Work paired_forward;
  Work paired_backward;
  /// Each `Work` gives a chunk the same block for all its micro-batches but the first and the
  /// last, so that a schedule need not ask about each.
  bool alike = false;
  /// Optional: the passes of two micro-batches, woven together. It takes the place of the two
  /// `paired_` works, and makes the schedules that may pair their passes do so.
  std::function<PassPair(int stage, int forward_chunk, int backward_chunk)> pair;
};

/// Returns what `stage` runs, with its sends and receives. It may add blocks to `program`.
using Schedule = Block (*)(const Pipeline& pipeline, int stage, Program& program);

/// All forward passes, then all backward passes in reverse (Huang et al., 2019).
Block gpipe(const Pipeline& pipeline, int stage, Program& program);
/// After a warm-up, one forward and one backward pass in turn (Narayanan et al., 2021).
Block one_f_one_b(const Pipeline& pipeline, int stage, Program& program);
/// 1F1B over several chunks a stage, from the same paper. The stages must divide the micro-batches.
Block interleaved(const Pipeline& pipeline, int stage, Program& program);
/// ZB-H1 (Qi et al., 2023): 1F1B in which stage s runs each weight gradient s micro-batches late,
/// so that they fill the wait at the end. No stage holds more micro-batches than 1F1B's first.
Block zero_bubble(const Pipeline& pipeline, int stage, Program& program);
/// DeepSeek's DualPipe: half of the micro-batches enter at each end. Chunk 0 is the model's part
/// `stage`, on the way down, and chunk 1 its part `stages - 1 - stage`, on the way up. Each counts
/// its micro-batches from 0. Throws an InputError unless the stages are even, and the micro-batches
/// even and at least twice as many.
Block dual_pipe(const Pipeline& pipeline, int stage, Program& program);
/// DeepSeek's DualPipeV: one half of a DualPipe. Chunk 0 is the model's part `stage`, and chunk 1
/// its part `2 * stages - 1 - stage`, so that the loss is on the first stage. Throws an InputError
/// unless there are twice as many micro-batches as stages.
Block dual_pipe_v(const Pipeline& pipeline, int stage, Program& program);

struct ScheduleTraits;

/// The table of schedules, which is no part of the interface.
namespace schedule_table {

struct Row {
  std::string_view name;
  Schedule function;
  const ScheduleTraits* traits;
};

extern const ScheduleTraits kGpipe, kOneFOneB, kInterleaved, kZeroBubble, kDualPipe, kDualPipeV;

inline constexpr std::array kRows{
    Row{"gpipe", gpipe, &kGpipe},
    Row{"1f1b", one_f_one_b, &kOneFOneB},
    Row{"interleaved", interleaved, &kInterleaved},
    Row{"zero-bubble", zero_bubble, &kZeroBubble},
    Row{"dualpipe", dual_pipe, &kDualPipe},
    Row{"dualpipev", dual_pipe_v, &kDualPipeV},
};

}  // namespace schedule_table

inline constexpr auto kSchedules = [] {
  std::array<Named<Schedule>, schedule_table::kRows.size()> named{};
  std::size_t next = 0;
  for (const schedule_table::Row& row : schedule_table::kRows)
    named[next++] = {row.name, row.function};
  return named;
}();

}  // namespace astra
