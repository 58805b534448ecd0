#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "tests/support.h"
#include "workload/schedule/traits.h"

namespace astra::test {
namespace {

/// Each micro-batch is a free embedding and four layers of 60 µs.
std::string pipeline(int stages, int batches) {
  const std::string times = " -1 10000 NONE 0 15000 NONE 0 5000 NONE 0 0";
  std::vector<std::string> rows;
  for (int batch = 0; batch < batches; ++batch) {
    rows.emplace_back("embedding_layer -1 0 NONE 0 0 NONE 0 0 NONE 0 0");
    for (int layer = 0; layer < 4; ++layer)
      rows.insert(rows.end(), {"attention" + times, "mlp" + times});
  }
  return workload_text(fmt::format("pp: {0} ga: {1} all_gpus: {0} pp_comm: 0", stages, batches),
                       rows);
}

TEST(Schedules, BubbleIsPMinusOneOverVM) {
  const Topology cluster = plain_cluster("fat-tree", 8);
  for (const int p : {2, 3, 8}) {
    for (const int m : {p, 4 * p}) {
      for (const auto& [schedule, v] :
           {std::pair{"gpipe", 1}, {"1f1b", 1}, {"interleaved", 2}, {"interleaved", 4}}) {
        const Ledger ledger =
            run(pipeline(p, m), cluster, ideal(), {.schedule = schedule, .chunks = v})
                .result.summary();
        EXPECT_EQ(ledger[Cause::kCompute], microseconds(240) * m);
        EXPECT_DOUBLE_EQ(ledger[Cause::kBubble] / ledger[Cause::kCompute], (p - 1.0) / (v * m))
            << schedule << p << m;
      }
    }
  }
}

TEST(Schedules, ZeroBubbleFillsTheWaitWithWeightGradients) {
  // (p - 1)(F + B - 2W), where F is 80 µs, and B is 160 with a W of 40.
  const Topology cluster = plain_cluster("fat-tree", 8);
  for (const int p : {1, 2, 3, 8}) {
    for (const int m : {p, 2 * p + 1, 40}) {
      EXPECT_EQ(run(pipeline(p, m), cluster, ideal(), {.schedule = "zero-bubble"}).result.total,
                microseconds(240 * m + (p - 1) * (80 + 160 - 2 * 40)))
          << p << ' ' << m;
    }
  }
}

TEST(Schedules, DualPipeHasItsPublishedBubble) {
  // (p/2 - 1)(F&B + B - 3W), which is exact where an input gradient takes as long as a forward
  // pass. Here F is 10 µs, B is 18 and W is 8, and a pair hides nothing.
  const Topology cluster = plain_cluster("fat-tree", 8);
  for (const int p : {2, 4, 6, 8}) {
    for (const int m : {2 * p, 2 * p + 2, 40, 10000}) {
      const std::string text = workload_text(
          fmt::format("pp: {0} ga: {1} all_gpus: {0} pp_comm: 0", p, m),
          {fmt::format("a -1 {0} NONE 0 {0} NONE 0 {1} NONE 0 0", 10000 * m, 8000 * m)});
      EXPECT_EQ(run(text, cluster, ideal(), {.schedule = "dualpipe"}).result.total,
                microseconds(28 * m + (p / 2.0 - 1) * (28 + 18 - 3 * 8)))
          << p << ' ' << m;
    }
  }
  const auto refused = [&](int p, int m) {
    return refusal([&] { run(pipeline(p, m), cluster, ideal(), {.schedule = "dualpipe"}); });
  };
  EXPECT_THAT(refused(3, 6), HasSubstr("even number of stages"));
  EXPECT_THAT(refused(4, 6), HasSubstr("use 8"));
  EXPECT_THAT(refused(4, 9), HasSubstr("use 10"));
}

TEST(Schedules, DualPipeVHasTheBubbleOfADualPipeOfTwiceTheStages) {
  // Each chunk is one layer with the times above.
  const Topology cluster = plain_cluster("fat-tree", 8);
  const std::string times = " -1 10000 NONE 0 10000 NONE 0 8000 NONE 0 0";
  for (const int p : {2, 3, 8}) {
    for (const int m : {2 * p, 2 * p + 1, 40}) {
      std::vector<std::string> rows;
      for (int batch = 0; batch < m; ++batch) {
        rows.insert(rows.end(), {"embedding_layer -1 0 NONE 0 0 NONE 0 0 NONE 0 0",
                                 "attention" + times, "attention" + times});
      }
      const std::string text =
          workload_text(fmt::format("pp: {0} ga: {1} all_gpus: {0} pp_comm: 0", p, m), rows);
      EXPECT_EQ(run(text, cluster, ideal(), {.schedule = "dualpipev"}).result.total,
                microseconds(2 * 28 * m + (p - 1) * (28 + 18 - 3 * 8)))
          << p << ' ' << m;
    }
  }
  EXPECT_THAT(refusal([&] { run(pipeline(4, 7), cluster, ideal(), {.schedule = "dualpipev"}); }),
              HasSubstr("at least twice PP 4"));
}

/// The most micro-batches that `stage` holds at once. Checks that each takes its passes in order.
int most_in_flight(Schedule schedule, Pipeline pipeline, int stage) {
  std::map<std::pair<int, int>, int> reached;
  int held = 0;
  int most = 0;
  const auto work = [&](int from, int to) {
    return [&, from, to](int, int chunk, int batch) {
      EXPECT_EQ(std::exchange(reached[{chunk, batch}], to), from);
      most = std::max(most, held += (from == 0) - (to == 3));
      return 0;
    };
  };
  pipeline.forward = work(0, 1);
  pipeline.input_gradient = work(1, 2);
  pipeline.weight_gradient = work(2, 3);
  pipeline.backward = work(1, 3);
  Program program;
  // The steady state is a loop, so the operations do not grow with the micro-batches.
  EXPECT_LE(std::ssize(schedule(pipeline, stage, program)), 6 * pipeline.stages + 8);
  EXPECT_EQ(std::ssize(reached), pipeline.micro_batches);
  EXPECT_EQ(held, 0);
  return most;
}

TEST(Schedules, SplitSchedulesRunEachPassOnceWithinTheirMemory) {
  for (const int p : {2, 4, 6, 16}) {
    for (int stage = 0; stage < p; ++stage) {
      EXPECT_EQ(most_in_flight(zero_bubble, {p, 1, 200}, stage), p);
      EXPECT_EQ(most_in_flight(zero_bubble, {p, 1, 1}, stage), 1);
      EXPECT_EQ(most_in_flight(dual_pipe, {p, 2, 200}, stage), p + 1);
    }
  }
}

TEST(Schedules, InterleavingNeedsPpToDivideTheMicroBatches) {
  EXPECT_EQ(run(pipeline(4, 6), plain_cluster("fat-tree", 8), ideal(), {.chunks = 2}).schedule,
            "1f1b");
}

TEST(Schedules, ManyMicroBatchesStayALoop) {
  const std::string text = workload_text("pp: 4 ga: 32768 all_gpus: 4 pp_comm: 0",
                                         {"a -1 32768000 NONE 0 0 NONE 0 0 NONE 0 0"});
  EXPECT_EQ(run(text, plain_cluster("fat-tree", 8)).result.total, microseconds(32768 + 3));
}

TEST(Schedules, EachRowSaysWhatItsFunctionDoes) {
  constexpr int kStages = 4;
  constexpr int kBatches = 12;
  for (const auto& [name, schedule] : kSchedules) {
    const ScheduleTraits& traits = traits_of(schedule);
    const PipelineShape shape{kStages, traits.interleaves ? 3 : 1, kBatches};
    const int chunks = shape.chunks * traits.model_copies() * traits.folds();
    bool splits = false;
    for (int stage = 0; stage < kStages; ++stage) {
      SCOPED_TRACE(fmt::format("{}, stage {}", name, stage));
      int held = 0;
      int most = 0;
      int last_freed = -1;
      const auto counting = [&](int change) {
        return [&, change](int, int, int batch) {
          most = std::max(most, held += change);
          splits = splits || change == 0;
          if (change < 0) last_freed = batch;
          return 0;
        };
      };
      Program program{.blocks = {{}}};
      schedule({kStages, chunks, kBatches, Bytes(1), counting(1), counting(-1), counting(0),
                counting(-1)},
               stage, program);
      int expected = 0;
      for (int chunk = 0; chunk < chunks; ++chunk)
        expected += traits.in_flight(shape, stage, chunk);
      EXPECT_EQ(most, expected);
      EXPECT_EQ(last_freed, traits.reverses_backward ? 0 : kBatches / traits.model_copies() - 1);
    }
    EXPECT_EQ(splits, traits.splits_backward) << name;
  }
}

}  // namespace
}  // namespace astra::test
