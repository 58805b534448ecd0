#include "workload/training/lowering.h"

#include <algorithm>
#include <array>

#include "workload/schedule/traits.h"
#include "workload/training/lowering/chunk_blocks.h"
#include "workload/training/offload.h"
#include "workload/training/optimizer.h"
#include "workload/training/sharding.h"

namespace astra {
namespace {

/// Of the messages that carry gradients between two stages that hold the same weights.
constexpr int kSharedWeightsTag = 8;

/// Answers a schedule's calls for one stage.
class PassLookup {
 public:
  PassLookup(const TrainingPlan& plan, const ModelWork& work, const Stages& stages,
             ChunkBlocks& blocks)
      : plan_(plan), work_(work), stages_(stages), blocks_(blocks) {
    const ScheduleTraits& schedule = traits_of(plan.chosen_schedule());
    if (!schedule.reverses_backward) {
      last_backward_ = plan.micro_batches() / schedule.model_copies() - 1;
    }
  }

  void start_stage() {
    chunks_.assign(stages_.chunks(), {});
    pairs_.clear();
  }

  Pipeline::Work operator()(PassPart part) {
    return [this, part](int stage, int chunk, int micro_batch) {
      return block(stage, chunk, micro_batch, part);
    };
  }

  PassPair pair(int stage, int forward, int backward) {
    const auto [entry, is_new] = pairs_.try_emplace({forward, backward});
    if (is_new) {
      entry->second = blocks_.pair(stages_.chunk(stage, forward), stages_.chunk(stage, backward),
                                   std::max(offloaded(stage, forward), offloaded(stage, backward)));
    }
    return entry->second;
  }

 private:
  using UsualBlocks = std::array<std::optional<BlockId>, 4>;  ///< By the part of a pass.

  Bytes offloaded(int stage, int chunk) const {
    return offloaded_activations(plan_, work_, stages_, stage, chunk);
  }

  BlockId block(int stage, int chunk, int micro_batch, PassPart part) {
    const Chunk& layers = stages_.chunk(stage, chunk);
    const auto pass = [&](bool synchronises) {
      return ChunkPass{part, synchronises,
                       part == PassPart::kWeightGradient ? Bytes() : offloaded(stage, chunk)};
    };
    if (part == PassPart::kForward) {
      if (micro_batch == 0 && blocks_.prefetches()) {
        const bool has_next = chunk + 1 < stages_.chunks();
        return blocks_.first_forward(layers, pass(stage == 0 && chunk == 0),
                                     has_next ? &stages_.chunk(stage, chunk + 1) : nullptr);
      }
    } else if (part != PassPart::kInputGradient) {
      if (micro_batch == last_backward_) return blocks_.block(layers, pass(true));
    }
    auto& usual = chunks_[chunk][static_cast<std::size_t>(part)];
    if (!usual) usual = blocks_.block(layers, pass(false));
    return *usual;
  }

  const TrainingPlan& plan_;
  const ModelWork& work_;
  const Stages& stages_;
  ChunkBlocks& blocks_;
  int last_backward_ = 0;  ///< The micro-batch of a chunk's last backward pass.
  std::vector<UsualBlocks> chunks_;
  std::map<std::pair<int, int>, PassPair> pairs_;
};

/// The weights that a stage has in common with its mirror image: all under a mirrored schedule,
/// and otherwise an embedding that both ends use.
double mirrored_weights(const Training& training, const ModelWork& work, const Chunk& all,
                        int stage) {
  const TrainingPlan& plan = training.plan;
  const ScheduleTraits& schedule = traits_of(plan.chosen_schedule());
  if (schedule.mirrored) return owned_weights(training, weights_of(all, work));
  const bool at_an_end = plan.pp > 1 && !schedule.folded && (stage == 0 || stage == plan.pp - 1);
  const bool shares_table = training.model.tied_embeddings || training.model.mtp_layers > 0;
  return at_an_end && shares_table ? vocabulary_rows(training) * training.model.hidden : 0;
}

void append(Block& block, const Block& more) {
  block.insert(block.end(), more.begin(), more.end());
}

void append_step(Block& block, const OptimizerStep& step, OpWriter& ops) {
  constexpr Label kLabel{static_cast<int>(Operator::kOptimizer), Pass::kWeightGradient};
  if (!step.gathered.is_zero()) {
    ops.communicate(block, {Collective::kAllGather, step.gathered, Axis::kTp}, kLabel, false);
  }
  block.emplace_back(Compute{step.on_gpu, kLabel});
  ops.wait_for(block, OpWriter::Queue::kCopies, step.on_host, kLabel);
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
  program.layers.reserve(kOperators.size());
  for (const auto& entry : kOperators) program.layers.emplace_back(entry.name);

  OpWriter ops(training, program);
  ChunkBlocks blocks(training, work, ops, program);
  PassLookup lookup(plan, work, stages, blocks);
  Pipeline pipeline{.stages = plan.pp,
                    .chunks = stages.chunks(),
                    .micro_batches = plan.micro_batches(),
                    .message = pipeline_message(training),
                    .forward = lookup(PassPart::kForward),
                    .backward = lookup(PassPart::kBackward),
                    .input_gradient = lookup(PassPart::kInputGradient),
                    .weight_gradient = lookup(PassPart::kWeightGradient),
                    .alike = true};
  if (plan.pairs_passes()) pipeline.pair = std::bind_front(&PassLookup::pair, &lookup);

  for (int stage = 0; stage < plan.pp; ++stage) {
    const Chunk all = stages.all_of(stage);
    lookup.start_stage();
    Block block = blocks.before_first_pass(stages.chunk(stage, 0), stage == 0, all);
    append(block, plan.chosen_schedule()(pipeline, stage, program));
    append(block, blocks.after_last_pass(all));
    if (const double shared = mirrored_weights(training, work, all, stage); shared > 0) {
      const int mirror = plan.pp - 1 - stage;
      const Bytes size = Bytes::nearest(shared * training.stack.reduction_bytes);
      append(block, {Send{mirror, kSharedWeightsTag, size}, Receive{mirror, kSharedWeightsTag}});
    }
    append_step(block, optimizer_step(training, work, all), ops);
    program.stages.push_back(program.add(std::move(block)));
  }
  return program;
}

}  // namespace astra
