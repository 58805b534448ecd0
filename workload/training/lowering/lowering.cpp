#include "workload/training/lowering.h"

#include <array>

#include "workload/schedule/traits.h"
#include "workload/training/lowering/chunk_blocks.h"
#include "workload/training/optimizer.h"

namespace astra {
namespace {

using Part = ChunkPass::Part;

/// Of the messages that carry gradients between two stages that hold the same weights.
constexpr int kSharedWeightsTag = 8;

/// Answers a schedule's calls for one stage.
class PassLookup {
 public:
  /// A chunk's last backward pass is that of micro-batch `last_backward`.
  PassLookup(ChunkBlocks& blocks, const Stages& stages, int last_backward)
      : blocks_(blocks), stages_(stages), last_backward_(last_backward) {}

  void start_stage() { chunks_.assign(stages_.chunks(), {}); }

  Pipeline::Work operator()(Part part, bool paired = false) {
    return [this, part, paired](int stage, int chunk, int micro_batch) {
      return block(stage, chunk, micro_batch, part, paired);
    };
  }

 private:
  static constexpr std::size_t kUsualPasses = 8;

  using UsualBlocks = std::array<std::optional<BlockId>, kUsualPasses>;

  BlockId block(int stage, int chunk, int micro_batch, Part part, bool paired) {
    const Chunk& layers = stages_.chunk(stage, chunk);
    if (part == Part::kForward) {
      if (micro_batch == 0 && blocks_.prefetches()) {
        const bool has_next = chunk + 1 < stages_.chunks();
        return blocks_.first_forward(layers, stage == 0 && chunk == 0,
                                     has_next ? &stages_.chunk(stage, chunk + 1) : nullptr);
      }
    } else if (part != Part::kInputGradient) {
      if (micro_batch == last_backward_) return blocks_.block(layers, {part, paired, true});
    }
    auto& usual = chunks_[chunk][2 * static_cast<std::size_t>(part) + (paired ? 1 : 0)];
    if (!usual) usual = blocks_.block(layers, {part, paired});
    return *usual;
  }

  ChunkBlocks& blocks_;
  const Stages& stages_;
  int last_backward_;
  std::vector<UsualBlocks> chunks_;
};

/// The weights that a stage has in common with its mirror image: all under a mirrored schedule,
/// and otherwise an embedding that both ends use.
double mirrored_weights(const Training& training, const Weights& all, int stage) {
  const TrainingPlan& plan = training.plan;
  if (traits_of(plan.chosen_schedule()).mirrored) {
    return plan.sharding == Sharding::kNone ? all.total() : shard_of(training, all);
  }
  const bool at_an_end = plan.pp > 1 && (stage == 0 || stage == plan.pp - 1);
  const bool shares_table = training.model.tied_embeddings || training.model.mtp_layers > 0;
  return at_an_end && shares_table ? vocabulary_rows(training) * training.model.hidden : 0;
}

void append(Block& block, const Block& more) {
  block.insert(block.end(), more.begin(), more.end());
}

}  // namespace

Bytes pipeline_message(const Training& training) {
  // Even without sequence parallelism, each TP rank sends only its share.
  return Bytes::nearest(2 * training.tokens() * training.model.hidden *
                        training.model.residual_streams / training.plan.tp);
}

Program lower(const Training& training, const ModelWork& work, const Stages& stages) {
  const TrainingPlan& plan = training.plan;
  Program program{.ranks_per_stage = plan.gpus / plan.pp, .tp = plan.tp, .cp = plan.cp};
  for (int axis = 0; axis < kAllAxes; ++axis) {
    program.communicators.push_back(training.communicator(static_cast<Axis>(axis)));
  }
  program.layers.reserve(kOperators.size());
  for (const auto& entry : kOperators) program.layers.emplace_back(entry.name);

  ChunkBlocks blocks(training, work, program);
  const ScheduleTraits& schedule = traits_of(plan.chosen_schedule());
  const int batches_per_chunk = plan.micro_batches() / schedule.model_copies();
  PassLookup lookup(blocks, stages, schedule.reverses_backward ? 0 : batches_per_chunk - 1);
  const Pipeline pipeline{.stages = plan.pp,
                          .chunks = stages.chunks(),
                          .micro_batches = plan.micro_batches(),
                          .message = pipeline_message(training),
                          .forward = lookup(Part::kForward),
                          .backward = lookup(Part::kBackward),
                          .input_gradient = lookup(Part::kInputGradient),
                          .weight_gradient = lookup(Part::kWeightGradient),
                          .paired_forward = lookup(Part::kForward, true),
                          .paired_backward = lookup(Part::kBackward, true),
                          .alike = true};

  for (int stage = 0; stage < plan.pp; ++stage) {
    const Weights weights = stages.weights(stage, work);
    lookup.start_stage();
    Block block = blocks.before_first_pass(stages.chunk(stage, 0), stage == 0, weights);
    append(block, plan.chosen_schedule()(pipeline, stage, program));
    append(block, blocks.after_last_pass(weights));
    if (const double shared = mirrored_weights(training, weights, stage); shared > 0) {
      const int mirror = plan.pp - 1 - stage;
      const Bytes size = Bytes::nearest(shared * training.stack.reduction_bytes);
      append(block, {Send{mirror, kSharedWeightsTag, size}, Receive{mirror, kSharedWeightsTag}});
    }
    block.emplace_back(Compute{optimizer_time(training, weights).scaled(plan.compute_scale),
                               {static_cast<int>(Operator::kOptimizer), Pass::kWeightGradient}});
    program.stages.push_back(program.add(std::move(block)));
  }
  return program;
}

}  // namespace astra
