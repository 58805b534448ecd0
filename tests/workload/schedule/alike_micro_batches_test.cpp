#include <array>
#include <variant>

#include "tests/support.h"
#include "workload/schedule/schedule.h"

namespace astra::test {
namespace {

/// The operations in the order they run, down to the first `kept` blocks.
void unroll(const Program& program, const Block& block, BlockId kept, Block& all) {
  for (const Op& op : block) {
    const auto* loop = std::get_if<Repeat>(&op);
    if (loop == nullptr || loop->block < kept) {
      all.push_back(op);
      continue;
    }
    for (int round = 0; round < loop->count; ++round) {
      unroll(program, program.blocks[loop->block], kept, all);
    }
  }
}

TEST(AlikeMicroBatches, GiveTheSameScheduleForFewerQuestions) {
  constexpr int kWorkBlocks = 1000;
  Dice dice(3);
  std::array<int, 2> questions{};
  for (int trial = 0; trial < 400; ++trial) {
    const Schedule schedule = dice.among(
        {gpipe, one_f_one_b, zero_bubble, dual_pipe, dual_pipe_v, interleaved, interleaved});
    Pipeline pipeline{.stages = dice.between(1, 6), .micro_batches = dice.between(1, 12)};
    if (schedule == interleaved) {
      pipeline.chunks = dice.between(1, 5);
      pipeline.micro_batches *= pipeline.stages;
    }
    if (schedule == dual_pipe) {
      pipeline.chunks = 2;
      pipeline.stages *= 2;
      pipeline.micro_batches = 2 * (pipeline.stages + 2 * pipeline.micro_batches - 2);
    }
    if (schedule == dual_pipe_v) {
      pipeline.chunks = 2;
      pipeline.micro_batches += 2 * pipeline.stages - 1;
    }
    if (dice.among({true, false})) {
      pipeline.pair = [](int /*stage*/, int forward, int backward) {
        return PassPair{300 + 10 * forward + backward, 400};
      };
    }
    const int last = pipeline.micro_batches / (schedule == dual_pipe ? 2 : 1) - 1;
    const int kinds_of_chunk = dice.between(1, 5);
    const auto work = [&](int part) {
      return [&, part](int /*stage*/, int chunk, int batch) {
        ++questions[pipeline.alike ? 1 : 0];
        const int end = (batch == 0 ? 1 : 0) + (batch == last ? 2 : 0);
        return 100 * part + 10 * (chunk % kinds_of_chunk) + end;
      };
    };
    pipeline.forward = work(0);
    pipeline.backward = pipeline.input_gradient = work(1);
    pipeline.weight_gradient = work(2);
    const int stage = dice.between(0, pipeline.stages - 1);
    const auto operations = [&](bool alike) {
      pipeline.alike = alike;
      Program program{.blocks = std::vector<Block>(kWorkBlocks)};
      Block all;
      unroll(program, schedule(pipeline, stage, program), kWorkBlocks, all);
      return all;
    };
    ASSERT_TRUE(operations(true) == operations(false)) << "trial " << trial;
  }
  EXPECT_LT(questions[1], questions[0] / 2);
}

}  // namespace
}  // namespace astra::test
