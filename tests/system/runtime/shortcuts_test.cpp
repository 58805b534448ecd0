#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "astra/presets/presets.h"
#include "astra/run/collective_time_cache.h"
#include "system/runtime/runtime.h"
#include "system/runtime/shortcuts/compiler/compiler.h"
#include "tests/support.h"
#include "tests/system/runtime/arbitrary_program.h"
#include "workload/schedule/schedule.h"

namespace astra::test {
namespace {

enum CommunicatorId : int { kTp, kCp, kDp, kOtherDp, kHost, kLaunch };

/// Makes up pipelines whose layers overlap their collectives in every way that a model's do.
class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : dice_(seed) {
    const int tp = dice_.among({2, 4, 8});
    const int cp = dice_.among({1, 2});
    const int dp = dice_.among({2, 4});
    program_ = {.ranks_per_stage = tp * cp * dp,
                .communicators = {{Cause::kTp, 1, tp},
                                  {Cause::kCp, tp, cp},
                                  {Cause::kDp, tp * cp, dp},
                                  {Cause::kDpEp, tp * cp, dp},
                                  {.worker = Worker::kHost},
                                  {.worker = Worker::kHost}},
                .layers = {"a", "b", "c"}};
  }

  Program pipeline(int most_rounds) && {
    const int stages = dice_.between(1, 4);
    const int chunks = stages > 1 ? dice_.between(1, 3) : 1;
    const int batches = stages * dice_.between(1, most_rounds);
    std::vector<std::array<BlockId, 3>> work(static_cast<std::size_t>(stages) * chunks);
    for (auto& blocks : work) blocks = {chunk(false), chunk(false), chunk(true)};
    const Pipeline pipeline{
        .stages = stages,
        .chunks = chunks,
        .micro_batches = batches,
        .message = size() * dice_.among({0, 1, 1, 30}),
        .forward = [&](int stage, int part, int) { return work[part * stages + stage][0]; },
        .backward =
            [&](int stage, int part, int batch) {
              return work[part * stages + stage][batch == batches - 1 ? 2 : 1];
            }};
    const Schedule schedule = chunks > 1 ? interleaved : dice_.among({gpipe, one_f_one_b});
    for (int stage = 0; stage < stages; ++stage) {
      program_.stages.push_back(program_.add(schedule(pipeline, stage, program_)));
    }
    return std::move(program_);
  }

 private:
  Label label() { return {dice_.between(0, 2), static_cast<Pass>(dice_.between(0, 2))}; }
  Bytes size() { return kibibytes(dice_.between(1, 8000)); }
  Compute compute() { return {nanoseconds(dice_.between(0, 90'000)), label()}; }
  Communicate collective(int axis, Label booked_to, bool background) {
    return {kCollectives[dice_.between(0, 2)].value,
            size(),
            axis,
            booked_to,
            background,
            dice_.among({0.0, 0.1, 0.25})};
  }

  BlockId layer() {
    Block block = {Compute{microseconds(dice_.between(0, 300)), label(), kNoEntry, kHost}};
    for (int part = dice_.between(1, 3); part > 0; --part) {
      const int axis = dice_.among({kTp, kTp, kTp, kCp});
      const Label booked_to = label();
      const bool overlaps = dice_.between(0, 3) > 0;
      for (int i = dice_.between(1, 2); i > 0; --i) {
        block.emplace_back(collective(axis, booked_to, overlaps));
      }
      for (int i = dice_.between(0, 2); i > 0; --i) block.emplace_back(compute());
      block.emplace_back(Await{axis});
      if (dice_.between(0, 3) > 0) continue;
      block.insert(block.end(),
                   {Compute{microseconds(9), label(), kNoEntry, kLaunch}, Await{kLaunch}});
    }
    // Some layers use a stream that a prefetch around them has open.
    if (dice_.between(0, 9) == 0) block.emplace_back(collective(kDp, label(), false));
    block.emplace_back(Await{kHost});
    return program_.add(std::move(block));
  }

  BlockId chunk(bool reduces_gradients) {
    Block block = {Repeat{layer(), dice_.among({1, 1, 2, 5})}};
    const int prefetched = dice_.among({0, 0, 1, 2});
    for (int axis = kDp; axis < kDp + prefetched; ++axis) {
      block.insert(block.begin(), collective(axis, label(), true));
      block.emplace_back(Await{axis});
    }
    if (reduces_gradients) {
      block.emplace_back(collective(dice_.among({kDp, kOtherDp}), label(), true));
    }
    return program_.add({Repeat{program_.add(std::move(block)), dice_.between(1, 3)}});
  }

  Dice dice_;
  Program program_;
};

/// Every time in a result.
std::vector<Time> times_of(const Result& result) {
  std::vector<Time> times = result.iterations;
  times.push_back(result.total);
  for (int rank = 0; rank < result.ranks; ++rank) {
    const Ledger& ledger = result.ledger_of(rank);
    for (int cause = 0; cause <= static_cast<int>(Cause::kBubble); ++cause) {
      times.push_back(ledger[static_cast<Cause>(cause)]);
    }
    times.push_back(ledger.peer_wait());
    for (const WorkerKind& kind : kWorkers) times.push_back(ledger.wait_for(kind.worker));
  }
  for (const LayerResult& layer : result.layers) {
    for (const PassResult& pass : layer.passes) {
      times.insert(times.end(), {pass.compute, pass.exposed, pass.transfer});
    }
  }
  return times;
}

std::vector<Bytes> sizes_of(const Result& result) {
  std::vector<Bytes> sizes;
  for (const LayerResult& layer : result.layers) {
    for (const PassResult& pass : layer.passes) sizes.push_back(pass.size);
  }
  return sizes;
}

/// Gives each operation a time of its own, which nothing else changes. Where it claims
/// contention, the groups of what crosses nodes differ, so that ranks fall out of step.
class MadeUpBackend final : public NetworkBackend {
 public:
  MadeUpBackend(EventQueue& queue, bool contends) : queue_(queue), contends_(contends) {}

  bool models_contention() const override { return contends_; }
  Time time_alone(const Operation& operation) override {
    return Time(operation.size.count() * 7 + operation.groups.first);
  }
  bool prepare(const std::vector<Operation>& operations, bool may_fold) override {
    operations_ = operations;
    return may_fold && !contends_;
  }
  void start(int operation, int group, EventHandler& done, std::uint64_t token) override {
    ++started;
    const Operation& chosen = operations_[operation];
    const Time skew = contends_ && chosen.groups.span() > 8 ? microseconds(group % 5 * 11) : Time();
    queue_.schedule(queue_.now() + time_alone(chosen) + skew, done, token);
  }

  int started = 0;

 private:
  EventQueue& queue_;
  bool contends_;
  std::vector<Operation> operations_;
};

constexpr ClusterShape kCluster{
    .gpus = 256, .gpus_per_node = 8, .gpus_per_domain = 8, .nvswitch = true};

int any_between(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

/// A job that may start late, run twice or have a slow rank for a while.
Job arbitrary_job(const Program& program, GpuId first_gpu) {
  Job job{program, {first_gpu}, microseconds(any_between(0, 2))};
  if (any_between(0, 4) == 4) job.iterations = 2;
  if (any_between(0, 7) == 7) {
    job.slowdowns = {{any_between(0, program.ranks() - 1), 1.5, {Time(), microseconds(90)}}};
  }
  return job;
}

bool shares_the_gpu(const Program& program) {
  for (const Block& block : program.blocks) {
    for (const Op& op : block) {
      const auto* collective = std::get_if<Communicate>(&op);
      if (collective != nullptr && collective->gpu_share > 0) return true;
    }
  }
  return false;
}

/// Of a run in which each stage's busiest rank stood for the others. A rank that is ahead of it may
/// meet more traffic, so what overlap costs is only nearly bounded.
void check_busiest_ranks(const Program& program, const Result& result, const Result& expected) {
  constexpr Time kRounding(1000);
  const bool shares = shares_the_gpu(program);
  const Time slack = shares ? expected.total / 50 + result.load_bound : kRounding;
  RC_ASSERT(expected.total <= result.total + slack);
  RC_ASSERT(expected.total >= result.total - result.load_bound - slack);
  if (shares || !result.load_bound.is_zero()) return;
  RC_ASSERT(result.total == expected.total);
  for (const StageResult& stage : result.stages) {
    RC_ASSERT(stage.ledger[Cause::kCompute] == expected.ledger_of(stage.rank)[Cause::kCompute]);
    RC_ASSERT(expected.ledger_of(stage.rank).peer_wait().is_zero());
  }
}

RC_GTEST_PROP(Shortcuts, GiveTheInterpretersResultForAnyProgram, ()) {
  std::vector<Program> programs(any_between(1, 2));
  std::vector<Job> jobs;
  for (Program& program : programs) {
    program = ArbitraryProgram(any_between).make();
    jobs.push_back(arbitrary_job(program, jobs.empty() ? 0 : kCluster.gpus / 2));
  }
  const double jitter = any_between(0, 5) == 5 ? 0.2 : 0;
  for (const bool contends : {false, true}) {
    const auto run_with = [&](RunOptions options) {
      EventQueue queue;
      MadeUpBackend backend(queue, contends);
      options.jitter = jitter;
      return run_jobs(jobs, kCluster, backend, queue, options);
    };
    const std::vector<Result> expected = run_with({.exact = true});
    for (const Result& result : expected) {
      for (const Ledger& ledger : result.classes) RC_ASSERT(ledger.total() == result.total);
    }
    // A watched run never goes as dataflow, so it is folded on the event queue.
    for (const RunOptions& options : {RunOptions{}, RunOptions{.watch = Watch{}}}) {
      const std::vector<Result> results = run_with(options);
      for (std::size_t job = 0; job < jobs.size(); ++job) {
        if (contends || programs[job].loads.empty() ||
            std::ssize(results[job].classes) > std::ssize(programs[job].stages)) {
          RC_ASSERT(times_of(results[job]) == times_of(expected[job]));
        } else {
          check_busiest_ranks(programs[job], results[job], expected[job]);
        }
        RC_ASSERT(sizes_of(results[job]) == sizes_of(expected[job]));
      }
    }
  }
}

class Fusion : public testing::TestWithParam<bool> {};

TEST_P(Fusion, GivesTheExactRunsFiguresToThePicosecond) {
  std::array<int, 2> started{};
  for (unsigned seed = 0; seed < 150; ++seed) {
    const Program program = RandomProgram(seed).pipeline(2);
    const auto times = [&](bool exact) {
      EventQueue queue;
      MadeUpBackend backend(queue, GetParam());
      const auto results = run_jobs({Job{program}}, kCluster, backend, queue, {.exact = exact});
      started[exact ? 1 : 0] += backend.started;
      return times_of(results[0]);
    };
    ASSERT_TRUE(times(false) == times(true)) << "seed " << seed;
  }
  EXPECT_LT(started[0], started[1] * 9 / 10);
}

INSTANTIATE_TEST_SUITE_P(Runtime, Fusion, testing::Bool(), [](const auto& contends) {
  return contends.param ? "WithContention" : "InLockstep";
});

TEST(Overlap, OverlapOnFlowMatchesExact) {
  const Topology cluster = plain_cluster("rail-optimized", 256);
  for (unsigned seed = 0; seed < 12; ++seed) {
    const Program program = RandomProgram(seed).pipeline(1);
    Notes notes;
    const Result quick = simulate(program, cluster, {}, notes);
    const Result exact = simulate(program, cluster, {.exact = true}, notes);
    EXPECT_NEAR(quick.total / exact.total, 1, 1e-3) << "seed " << seed;
  }
}

TEST(Dataflow, StreamsThatEndTogetherAreBookedAsInAnExactRun) {
  for (const int first : {0, 1}) {
    Program program{.ranks_per_stage = 16,
                    .communicators = {{Cause::kDp, 8, 2}, {Cause::kDpEp, 8, 2}},
                    .layers = {"a"}};
    program.stages = {
        program.add({Communicate{Collective::kAllReduce, mebibytes(1), first, {}, true},
                     Communicate{Collective::kAllReduce, mebibytes(1), 1 - first, {}, true}})};
    const auto times = [&](bool exact) {
      Notes notes;
      return times_of(simulate(program, plain_cluster("fat-tree", 16),
                               {.backend = "analytical", .exact = exact}, notes));
    };
    EXPECT_TRUE(times(false) == times(true));
  }
}

/// Two-rank stages whose passes are plain compute, of a length that `pass` gives for each.
Program plain_pipeline(Pipeline pipeline, Schedule schedule, const std::function<Time()>& pass) {
  Program program{.ranks_per_stage = 2, .layers = {"a"}};
  for (Pipeline::Work* work : {&pipeline.forward, &pipeline.backward, &pipeline.input_gradient,
                               &pipeline.weight_gradient}) {
    std::vector<BlockId> blocks(pipeline.stages);
    for (BlockId& block : blocks) block = program.add({Compute{pass(), {}}});
    *work = [blocks](int stage, int, int) { return blocks[stage]; };
  }
  pipeline.alike = true;
  for (int stage = 0; stage < pipeline.stages; ++stage) {
    program.stages.push_back(program.add(schedule(pipeline, stage, program)));
  }
  return program;
}

Result run_in_lockstep(const Program& program, bool exact) {
  EventQueue queue;
  MadeUpBackend backend(queue, false);
  return run_jobs({Job{program}}, kCluster, backend, queue, {.exact = exact})[0];
}

TEST(Dataflow, SkippedRoundsChangeNoFigure) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const Schedule schedule = dice.among({one_f_one_b, interleaved, zero_bubble, dual_pipe});
    const int stages = 2 * dice.between(1, 3);
    // Few different times make for many ties, and long messages for queues on the pipes.
    const Program program =
        plain_pipeline({.stages = stages,
                        .chunks = schedule == interleaved || schedule == dual_pipe ? 2 : 1,
                        .micro_batches = stages * dice.between(2, 60),
                        .message = kibibytes(dice.among({0, 20, 300, 2000}))},
                       schedule, [&] { return microseconds(dice.between(3, 5)); });
    ASSERT_TRUE(times_of(run_in_lockstep(program, false)) ==
                times_of(run_in_lockstep(program, true)))
        << "seed " << seed;
  }
}

TEST(Dataflow, ATrillionRoundsAreNotRunOneByOne) {
  constexpr std::int64_t kRounds = 1'000'000'000'000;
  Program program{.ranks_per_stage = 2, .layers = {"a"}};
  const BlockId ask = program.add({Compute{nanoseconds(3), {}}, Send{1, 0}, Receive{1, 1}});
  const BlockId answer = program.add({Receive{0, 0}, Compute{nanoseconds(4), {}}, Send{0, 1}});
  program.stages = {program.add({Repeat{ask, kRounds}}), program.add({Repeat{answer, kRounds}})};
  const Result result = run_in_lockstep(program, false);
  EXPECT_EQ(result.total, nanoseconds(3 + 4) * kRounds);
  EXPECT_EQ(result.stages[0].ledger[Cause::kBubble], nanoseconds(4) * kRounds);
}

TEST(Dataflow, ADeadlockStillNamesWhoWaitsForWhat) {
  Program program{.ranks_per_stage = 8};
  program.stages = {program.add({Receive{1, 7}}), program.add({Receive{0, 7}})};
  Notes notes;
  EXPECT_THAT([&] { simulate(program, plain_cluster("fat-tree", 16), ideal("analytical"), notes); },
              testing::ThrowsMessage<RunError>(HasSubstr("rank 8 (stage 1) waits for a message")));
}

TEST(CollectiveTimeCache, ChangesNoResultWhateverRanBefore) {
  for (const char* keys : {R"("rail-optimized")", R"("fat-tree", "oversubscription": 2)"}) {
    const Topology cluster =
        topology(std::string(R"({"gpu": "H100", "gpus": 256, "fabric": )") + keys + "}");
    const Library library = library_for(cluster.gpu, "nccl");
    CollectiveTimeCache prices(cluster, library);
    Settings cached{.backend = "analytical", .library = &library, .prices = &prices};
    Notes notes;
    for (unsigned run = 0; run < 40; ++run) {
      const Program program = RandomProgram(run % 30).pipeline(2);
      ASSERT_TRUE(times_of(simulate(program, cluster, cached, notes)) ==
                  times_of(simulate(program, cluster, {.backend = "analytical"}, notes)))
          << "run " << run;
    }
    cached.library = nullptr;
    EXPECT_THROW(simulate(RandomProgram(0).pipeline(1), cluster, cached, notes),
                 std::invalid_argument);
  }
}

TEST(Overlap, APrefetchAroundOverlappedLayersIsOneDelay) {
  Program program{.ranks_per_stage = 16,
                  .communicators = {{Cause::kTp, 1, 8}, {Cause::kDp, 8, 2}},
                  .layers = {"a"}};
  // The backend takes 7 ps a byte: 70 ps under 100 ps of compute, and 350 ps around two of those.
  const BlockId layer = program.add(
      {Communicate{Collective::kAllGather, Bytes(10), 0, {}, true}, Compute{Time(100)}, Await{0}});
  const BlockId sharded = program.add(
      {Communicate{Collective::kAllGather, Bytes(50), 1, {}, true}, Repeat{layer, 2}, Await{1}});
  program.stages = {program.add({Repeat{sharded, 1000}})};
  EventQueue queue;
  MadeUpBackend backend(queue, false);
  const std::vector jobs{Job{program}};
  const RunOptions options;
  const RuntimeContext context{jobs, backend, queue, options};
  const JobCode code = Compiler(context, kCluster).compile(jobs[0]);
  ASSERT_EQ(code.stages[0].steps.size(), 1);
  EXPECT_EQ(code.stages[0].steps[0].duration, Time(350) * 1000);
  EXPECT_EQ(code.manifest.stages[0].ledger[Cause::kDp], Time(150) * 1000);
}

}  // namespace
}  // namespace astra::test
