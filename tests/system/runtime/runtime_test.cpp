#include "tests/support.h"

namespace astra::test {
namespace {

constexpr Communicator kDataParallel{Cause::kDp, 8, 2};

/// On two nodes, an all-reduce of this size takes `duration` microseconds.
Bytes lasting(double duration) { return Bytes::nearest(duration * kNicBytesPerMicrosecond); }

/// Each test runs on the interpreter, and with the shortcuts.
class Semantics : public testing::TestWithParam<bool> {
 protected:
  static Result run_program(const Program& program) {
    Settings settings = ideal();
    settings.exact = GetParam();
    Notes notes;
    return simulate(program, plain_cluster("fat-tree", 16), settings, notes);
  }

  static Result run_stage(Block block, std::vector<Communicator> communicators = {kDataParallel}) {
    Program program{
        .ranks_per_stage = 16, .communicators = std::move(communicators), .layers = {"a", "b"}};
    program.stages = {program.add(std::move(block))};
    return run_program(program);
  }
};

INSTANTIATE_TEST_SUITE_P(Runtime, Semantics, testing::Bool(),
                         [](const auto& exact) { return exact.param ? "Exact" : "WithShortcuts"; });

Communicate in_background(double duration, int communicator = 0, int layer = 0) {
  return {Collective::kAllReduce, lasting(duration), communicator, {layer}, true};
}

TEST_P(Semantics, GradientAllReduceIsHiddenBehindLaterCompute) {
  const Result result = run_stage({in_background(100), Compute{microseconds(150)}});
  EXPECT_EQ(result.total, microseconds(150));
  EXPECT_EQ(result.summary()[Cause::kDp], Time());
  EXPECT_EQ(result.layers[0][Pass::kForward].transfer, microseconds(100));
}

TEST_P(Semantics, GradientAllReduceAtTheEndIsExposed) {
  const Result result = run_stage({Compute{microseconds(150)}, in_background(100)});
  EXPECT_EQ(result.total, microseconds(250));
  EXPECT_EQ(result.summary()[Cause::kDp], microseconds(100));
}

TEST_P(Semantics, OneStreamRunsInOrder) {
  const Result result =
      run_stage({in_background(100, 0, 0), in_background(40, 0, 1), Compute{microseconds(30)}});
  EXPECT_EQ(result.layers[0][Pass::kForward].exposed, microseconds(70));
  EXPECT_EQ(result.layers[1][Pass::kForward].exposed, microseconds(40));
}

TEST_P(Semantics, AWaitOnSeveralStreamsGoesToTheLastToEnd) {
  // They share the NICs until 80 µs, and the longer one has 60 µs left.
  const Result result = run_stage({in_background(100, 0), in_background(40, 1)},
                                  {kDataParallel, {Cause::kDpEp, 8, 2}});
  EXPECT_EQ(result.summary()[Cause::kDp], microseconds(140));
  EXPECT_EQ(result.summary()[Cause::kDpEp], Time());
}

TEST_P(Semantics, AnAwaitMayLeaveTheLatestInTheBackground) {
  const Result result =
      run_stage({in_background(100), in_background(40), Await{0, 1}, Compute{microseconds(50)}});
  EXPECT_EQ(result.total, microseconds(100 + 50));
  EXPECT_EQ(result.summary()[Cause::kDp], microseconds(100));
}

TEST_P(Semantics, ARepeatThatOnlyComputesIsNotRunRoundByRound) {
  constexpr std::int64_t kRounds = 1'000'000'000'000;
  Program program{.ranks_per_stage = 16, .layers = {"a"}};
  program.stages = {program.add({Repeat{program.add({Compute{Time(3)}}), kRounds}})};
  EXPECT_EQ(run_program(program).total, Time(3) * kRounds);
}

TEST_P(Semantics, AMessageIsBubbleUntilSentAndThenPipelineTime) {
  Program program{.ranks_per_stage = 8, .layers = {"a"}};
  program.stages = {program.add({Compute{microseconds(30)}, Send{1, 0, lasting(20)}}),
                    program.add({Compute{microseconds(10)}, Receive{0, 0}})};
  const Result result = run_program(program);
  EXPECT_EQ(result.stages[1].ledger[Cause::kBubble], microseconds(20));
  EXPECT_EQ(result.stages[1].ledger[Cause::kPp], microseconds(20));
  EXPECT_EQ(result.stages[0].ledger[Cause::kBubble], microseconds(20));
}

TEST_P(Semantics, NestedLoopsRunEveryRound) {
  Program program{.ranks_per_stage = 16, .communicators = {kDataParallel}, .layers = {"a"}};
  const BlockId inner =
      program.add({Compute{microseconds(1)}, Communicate{Collective::kAllReduce, lasting(2), 0}});
  const BlockId outer = program.add({Repeat{inner, 3}, Compute{microseconds(10)}});
  program.stages = {program.add({Compute{microseconds(100)}, Repeat{outer, 5}, Repeat{inner, 2}})};
  EXPECT_EQ(run_program(program).total, microseconds(100 + 5 * (3 * 3 + 10) + 2 * 3));
}

TEST(Runtime, JitterVariesEachRankAndTheSlowestSetsThePace) {
  Program program{.ranks_per_stage = 64, .layers = {"a"}};
  program.stages = {program.add({Compute{microseconds(100)}})};
  Notes notes;
  const Result result = simulate(program, plain_cluster("fat-tree", 64), {.jitter = 0.1}, notes);
  // The least and the greatest of 64 uniform draws lie close to the ends of their range.
  const auto [least, most] =
      std::ranges::minmax(result.classes, {}, [](const Ledger& l) { return l[Cause::kCompute]; });
  EXPECT_NEAR(in_microseconds(least[Cause::kCompute]), 91, 1);
  EXPECT_NEAR(in_microseconds(most[Cause::kCompute]), 109, 1);
  EXPECT_EQ(result.total, most[Cause::kCompute]);
  EXPECT_EQ(least.total(), result.total);
}

TEST_P(Semantics, ADeadlockNamesWhoWaitsForWhat) {
  Program program{.ranks_per_stage = 8};
  program.stages = {program.add({Receive{1, 7}}), program.add({Receive{0, 7}})};
  EXPECT_THAT([&] { run_program(program); },
              testing::ThrowsMessage<RunError>(
                  HasSubstr("rank 8 (stage 1) waits for a message with tag 7 from rank 0")));
}

TEST(Runtime, TwoJobsShareAnOversubscribedLeaf) {
  // Each job sends from two GPUs under one leaf to two under the next, over one 50 GB/s uplink.
  const Topology cluster = topology(
      "11 3 10\n8 9 10\n"
      "0 8 400G 0\n1 8 400G 0\n2 9 400G 0\n3 9 400G 0\n"
      "4 8 400G 0\n5 8 400G 0\n6 9 400G 0\n7 9 400G 0\n"
      "8 10 400G 0\n9 10 400G 0\n");
  Program program{.ranks_per_stage = 2};
  program.stages = {program.add({Send{1, 0, lasting(10)}}), program.add({Receive{0, 0}})};
  Notes notes;
  const Time alone = simulate(program, cluster, ideal(), notes).total;
  const auto both = simulate({Job{program, {0}}, Job{program, {4}}}, cluster, ideal(), notes);
  EXPECT_NEAR(both[0].total / alone, 2, 1e-6);
  EXPECT_EQ(both[0].total, both[1].total);
  EXPECT_THROW(simulate({Job{program, {0}}, Job{program, {2}}}, cluster, ideal(), notes),
               InputError);
}

}  // namespace
}  // namespace astra::test
