#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "workload/schedule/schedule.h"

namespace astra {

/// How a stage's chunks are joined to those of other stages.
enum class ChunkRoute : std::uint8_t {
  kLooped,    ///< A micro-batch leaves the last stage for the first stage's next chunk.
  kMirrored,  ///< Chunk 0 is a pipeline from the first stage, and chunk 1 another from the last.
  kFolded,    ///< Chunk 0 leads down to the last stage, and there into chunk 1, which leads back.
};

/// Writes down one stage's passes with the messages around them, and rolls equal rounds that
/// follow each other into a loop.
class StageBuilder {
 public:
  StageBuilder(const Pipeline& pipeline, int stage, Program& program,
               ChunkRoute route = ChunkRoute::kLooped)
      : pipeline_(pipeline), stage_(stage), program_(program), route_(route) {
    constexpr std::size_t kUsualOps = 256;
    ops_.reserve(kUsualOps);
  }

  void forward(int chunk, int micro_batch);
  void backward(int chunk, int micro_batch);
  /// A backward pass that leaves its weights' gradient for later.
  void input_gradient(int chunk, int micro_batch);
  void weight_gradient(int chunk, int micro_batch);
  /// Two passes run as one: both wait for both messages, and send when both have their results.
  void pair(int forward_chunk, int forward_batch, int backward_chunk, int backward_batch);
  /// A step of 1F1B: a pair if the pipeline has them, and otherwise one pass after the other.
  void forward_and_backward(int forward_chunk, int forward_batch, int backward_chunk,
                            int backward_batch);
  /// Marks where the passes may start to repeat.
  void end_round() { end_round(rounds_, 1); }

  /// Writes the rounds from `first` up to `end`, and rolls them up. Calls may nest.
  ///
  /// `round(index)` writes one, and returns the next index at which a new kind of pass may join in
  /// or take over. Until then, each round must be the one before on micro-batches `stride` further
  /// on, less the passes that have run out. Rounds that are sure to be equal are not asked for.
  template <class Round>
  void repeat(std::int64_t first, std::int64_t end, int stride, const Round& round) {
    Rounds rounds{ops_.size()};
    for (std::int64_t index = first; index < end;) {
      const BatchRange before = std::exchange(batches_, {});
      const std::int64_t until = std::min<std::int64_t>(end, round(index));
      const std::int64_t count = 1 + skip_alike(until - index - 1, stride);
      batches_ = {std::min(before.lowest, batches_.lowest),
                  std::max(before.highest, batches_.highest)};
      end_round(rounds, count);
      index += count;
    }
    roll_up(rounds);
  }

  Block finish() &&;

 private:
  /// The last round that was ended, as a part of `ops_`, and how many times it runs.
  struct Rounds {
    std::size_t start = 0;
    std::size_t length = 0;
    std::int64_t count = 0;
  };

  struct BatchRange {
    int lowest = std::numeric_limits<int>::max();
    int highest = 0;
  };

  /// The stage one step on from `chunk`: +1 is towards the loss, and -1 towards the embedding.
  std::optional<int> neighbour(int chunk, int direction) const;
  void receive(int chunk, int direction);
  void run(const Pipeline::Work& work, int chunk, int micro_batch);
  void note_batch(int micro_batch);
  void send(int chunk, int direction);
  /// How many of the next `most` rounds are sure to equal the one just written. Counts them as run.
  std::int64_t skip_alike(std::int64_t most, int stride);
  void end_round(Rounds& rounds, std::int64_t count);
  void roll_up(const Rounds& rounds);

  const Pipeline& pipeline_;
  int stage_;
  Program& program_;
  ChunkRoute route_;
  Block ops_;
  Rounds rounds_;
  BatchRange batches_;  ///< Those that the round being written has run.
  std::vector<BlockId> loops_;
};

}  // namespace astra
