#include <fmt/core.h>

#include <algorithm>
#include <queue>
#include <string>
#include <utility>

#include "workload/schedule/stage_builder.h"
#include "workload/schedule/traits.h"

namespace astra {
namespace {

/// A stage's passes by chunk alone: each takes that chunk's next micro-batch.
class Passes {
 public:
  Passes(const Pipeline& pipeline, int stage, Program& program, ChunkRoute route)
      : builder_(pipeline, stage, program, route) {}

  void forward(int chunk) { builder_.forward(chunk, forwards_[chunk]++); }
  void backward(int chunk) { builder_.backward(chunk, backwards_[chunk]++); }
  void pair(int forward_chunk, int backward_chunk) {
    builder_.pair(forward_chunk, forwards_[forward_chunk]++, backward_chunk,
                  backwards_[backward_chunk]++);
  }
  void input_gradient(int chunk) {
    deferred_.emplace(chunk, backwards_[chunk]);
    builder_.input_gradient(chunk, backwards_[chunk]++);
  }
  /// The one that has waited longest.
  void weight_gradient() {
    builder_.weight_gradient(deferred_.front().first, deferred_.front().second);
    deferred_.pop();
  }

  template <class Round>
  void repeat(int rounds, const Round& round) {
    for (int index = 0; index < rounds; ++index) {
      round(index);
      builder_.end_round();
    }
  }

  /// Rounds in which each chunk has one forward and one backward pass, and only the first differs.
  template <class Round>
  void steady_state(int rounds, const Round& round) {
    const auto skip_to = [this, forwards = forwards_, backwards = backwards_](int index) {
      forwards_ = {forwards[0] + index, forwards[1] + index};
      backwards_ = {backwards[0] + index, backwards[1] + index};
    };
    builder_.repeat(0, rounds, 1, [&](std::int64_t index) {
      skip_to(static_cast<int>(index));
      round(static_cast<int>(index));
      return index == 0 ? 1 : rounds;
    });
    skip_to(rounds);
  }

  Block finish() && { return std::move(builder_).finish(); }

 private:
  StageBuilder builder_;
  std::array<int, 2> forwards_{};
  std::array<int, 2> backwards_{};
  std::queue<std::pair<int, int>> deferred_;
};

bool fills_both_ends(int stages, int batches) { return batches % 2 == 0 && batches >= 2 * stages; }

bool dual_pipe_allows(const PipelineShape& shape, const Requirement& need) {
  const auto [stages, chunks, batches] = shape;
  return need(stages % 2 == 0, "DualPipe needs an even PP, not {}", stages) &&
         need(fills_both_ends(stages, batches),
              "DualPipe needs an even number of micro-batches, at least twice PP {}, not {}",
              stages, batches);
}

/// For a pipeline that comes from no plan, and so has not been checked.
void check_shape(int stages, int batches) {
  if (stages % 2 != 0) {
    throw InputError(fmt::format(
        "DualPipe needs an even number of stages, and PP is {}; change PP or the schedule",
        stages));
  }
  if (!fills_both_ends(stages, batches)) {
    throw InputError(
        fmt::format("DualPipe needs an even number of micro-batches, at least twice PP, and there "
                    "are {} on {} stages; use {}, or another schedule",
                    batches, stages, std::max(batches + batches % 2, 2 * stages)));
  }
}

bool dual_pipe_v_allows(const PipelineShape& shape, const Requirement& need) {
  return need(shape.micro_batches >= 2 * shape.stages,
              "DualPipeV needs at least twice PP {} micro-batches, not {}", shape.stages,
              shape.micro_batches);
}

/// A stage of one half of a DualPipe. The `near` chunk's micro-batches enter at this half's end,
/// `outer` stages away counting this one, and `inner` stages lie between this and the middle. Each
/// chunk runs `batches`. The phases and their lengths are those of github.com/deepseek-ai/DualPipe.
Block half_of_dual_pipe(Passes passes, int near, int outer, int inner, int batches) {
  const int far = 1 - near;
  passes.repeat(2 * inner, [&](int) { passes.forward(near); });
  passes.repeat(outer, [&](int) {
    passes.forward(near);
    passes.forward(far);
  });
  passes.repeat(inner, [&](int) {
    passes.input_gradient(far);
    passes.weight_gradient();
    passes.forward(far);
  });
  passes.steady_state(batches - 2 * inner - outer, [&](int round) {
    // The middle stages start unpaired, since their first gradient is yet to come.
    if (round == 0 && inner == 0) {
      passes.forward(near);
      passes.backward(far);
    } else {
      passes.pair(near, far);
    }
    passes.pair(far, near);
  });
  passes.repeat(inner, [&](int) {
    passes.backward(far);
    passes.pair(far, near);
  });
  passes.repeat(2 * outer, [&](int pass) {
    const int chunk = pass % 2 == 0 ? far : near;
    if (pass < outer) {
      passes.backward(chunk);
    } else {
      passes.input_gradient(chunk);
    }
  });
  passes.repeat(inner, [&](int) {
    passes.weight_gradient();
    passes.input_gradient(near);
  });
  passes.repeat(outer, [&](int) { passes.weight_gradient(); });
  return std::move(passes).finish();
}

}  // namespace

Block dual_pipe(const Pipeline& pipeline, int stage, Program& program) {
  const int stages = pipeline.stages;
  check_shape(stages, pipeline.micro_batches);
  const int outer = std::min(stage + 1, stages - stage);
  return half_of_dual_pipe({pipeline, stage, program, ChunkRoute::kMirrored},
                           stage < stages / 2 ? 0 : 1, outer, stages / 2 - outer,
                           pipeline.micro_batches / 2);
}

Block dual_pipe_v(const Pipeline& pipeline, int stage, Program& program) {
  const int stages = pipeline.stages;
  if (std::string fault; !dual_pipe_v_allows({stages, 1, pipeline.micro_batches}, {&fault})) {
    throw InputError(fault + "; use more, or another schedule");
  }
  return half_of_dual_pipe({pipeline, stage, program, ChunkRoute::kFolded}, 0, stage + 1,
                           stages - stage - 1, pipeline.micro_batches);
}

constinit const ScheduleTraits schedule_table::kDualPipe{
    .title = "DualPipe",
    .mirrored = true,
    .always_pairs = true,
    .splits_backward = true,
    .in_flight = [](const PipelineShape& shape, int stage,
                    int chunk) { return chunk == 0 ? shape.stages - stage : stage + 1; },
    .allows = dual_pipe_allows,
    .sweep_order = 4,
    .what_if_order = 4};

constinit const ScheduleTraits schedule_table::kDualPipeV{
    .title = "DualPipeV",
    .folded = true,
    .always_pairs = true,
    .splits_backward = true,
    .in_flight = [](const PipelineShape& shape, int stage,
                    int chunk) { return chunk == 0 ? 2 * shape.stages - stage : stage + 1; },
    .allows = dual_pipe_v_allows,
    .sweep_order = 6};

}  // namespace astra
