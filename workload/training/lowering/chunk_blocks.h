#pragma once

#include <map>
#include <tuple>

#include "workload/training/stages.h"

namespace astra {

/// One kind of pass through a chunk.
struct ChunkPass {
  enum class Part : std::uint8_t { kForward, kBackward, kInputGradient, kWeightGradient };

  Part part = Part::kForward;
  bool paired = false;  ///< With a pass the other way, whose compute hides its expert traffic.
  /// It is the chunk's first forward or last backward pass, beside which whole weights or
  /// gradients travel.
  bool synchronises = false;

  auto operator<=>(const ChunkPass&) const = default;
};

/// Makes the block of each kind of pass through each chunk, once, with its data-parallel traffic.
class ChunkBlocks {
 public:
  ChunkBlocks(const Training& training, const ModelWork& work, Program& program)
      : training_(training), plan_(training.plan), work_(work), program_(program) {}

  BlockId block(const Chunk& chunk, const ChunkPass& pass);
  /// A chunk's first forward pass where weights are prefetched. It waits for its own, or takes
  /// them bucket by bucket if it `leads` the iteration, and then sends for those of the `next`.
  BlockId first_forward(const Chunk& chunk, bool leads, const Chunk* next);

  /// Whether weights are gathered, and gradients reduced, beside the passes that synchronise.
  bool prefetches() const;
  bool reduces_in_buckets() const;

  /// What a stage does before its first pass and after its last.
  Block before_first_pass(const Chunk& first, bool leads, const Weights& weights) const;
  Block after_last_pass(const Weights& weights) const;

 private:
  /// Layers whose weights travel together.
  using Bucket = LayerRun;

  std::vector<Bucket> buckets(const Chunk& chunk, bool backwards) const;
  Weights weights_of(const Bucket& bucket) const;
  Weights weights_of(const Chunk& chunk) const;
  Time gather(Block& block, const Weights& weights, bool background) const;
  Time reduce(Block& block, const Weights& weights, bool background) const;
  Time communicate(Block& block, Collective collective, const Weights& weights, int bytes_each,
                   const Label& label, bool background) const;
  void run(Block& block, const Bucket& bucket, const ChunkPass& pass, Time traffic);
  BlockId layer_block(LayerKind kind, const ChunkPass& pass);
  Block sharded(const Chunk& chunk, const ChunkPass& pass);
  Block prefetching(const Chunk& chunk, const ChunkPass& pass);
  Block reducing(const Chunk& chunk, const ChunkPass& pass);

  const Training& training_;
  const TrainingPlan& plan_;
  const ModelWork& work_;
  Program& program_;
  std::map<std::tuple<Chunk, ChunkPass>, BlockId> chunk_blocks_;
  std::map<std::tuple<LayerKind, ChunkPass::Part, bool>, BlockId> layer_blocks_;
};

}  // namespace astra
