// Workers beside the GPU, what overlap costs, and loads.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "system/runtime/runtime.h"
#include "system/runtime/shortcuts/compiler/compiler.h"
#include "tests/support.h"
#include "tests/system/runtime/arbitrary_program.h"

namespace astra::test {
namespace {

/// Takes so many picoseconds a byte on each communicator, and the last of them for messages.
class PacedBackend final : public NetworkBackend {
 public:
  using Paces = std::array<int, 4>;
  static constexpr Paces kEven{1, 1, 1, 1};

  PacedBackend(EventQueue& queue, bool contends, Paces paces = kEven)
      : queue_(queue), contends_(contends), paces_(paces) {}

  bool models_contention() const override { return contends_; }
  Time time_alone(const Operation& operation) override {
    return Time(operation.size.count() * paces_[std::min(operation.stream, 3)]);
  }
  bool prepare(const std::vector<Operation>& operations, bool may_fold) override {
    operations_ = operations;
    return may_fold && !contends_;
  }
  void start(int operation, int /*group*/, EventHandler& done, std::uint64_t token) override {
    queue_.schedule(queue_.now() + time_alone(operations_[operation]), done, token);
  }

 private:
  EventQueue& queue_;
  bool contends_;
  Paces paces_;
  std::vector<Operation> operations_;
};

constexpr ClusterShape kNodes{
    .gpus = 256, .gpus_per_node = 8, .gpus_per_domain = 8, .nvswitch = true};

enum Stream : int { kOnTp, kOnDp, kOnEp, kOnHost, kOnLaunches, kOnCopies };

Program two_nodes() {
  return {.ranks_per_stage = 16,
          .communicators = {{Cause::kTp, 1, 8},
                            {Cause::kDp, 8, 2},
                            {Cause::kEp, 1, 16},
                            {.worker = Worker::kHost},
                            {.worker = Worker::kHost},
                            {.worker = Worker::kOffload}},
          .layers = {"a", "traffic"}};
}

Compute on_gpu(int duration, int load = kNoEntry) { return {Time(duration), {}, load}; }
Compute on_worker(int stream, int duration) { return {Time(duration), {}, kNoEntry, stream}; }
Communicate blocking(int stream, int duration) {
  return {Collective::kAllReduce, Bytes(duration), stream, {1}};
}
Communicate beside(int stream, int duration, double share = 0.1) {
  return {Collective::kAllReduce, Bytes(duration), stream, {1}, true, share};
}

Result run_paced(const Job& job, bool contends, const RunOptions& options = {},
                 PacedBackend::Paces paces = PacedBackend::kEven) {
  EventQueue queue;
  PacedBackend backend(queue, contends, paces);
  return run_jobs({job}, kNodes, backend, queue, options)[0];
}

enum class Runner { kInterpreter, kEvents, kDataflow };

class BesideTheGpu : public testing::TestWithParam<Runner> {
 protected:
  static Result run(const Program& program) {
    return run_paced(Job{program}, GetParam() == Runner::kEvents,
                     {.exact = GetParam() == Runner::kInterpreter});
  }

  Result run(Block block) {
    program.stages = {program.add(std::move(block))};
    return run(program);
  }

  Program program = two_nodes();
};

INSTANTIATE_TEST_SUITE_P(Runtime, BesideTheGpu,
                         testing::Values(Runner::kInterpreter, Runner::kEvents, Runner::kDataflow));

TEST_P(BesideTheGpu, ALayerTakesTheLongerOfHostAndGpu) {
  for (const int host : {300, 900}) {
    const BlockId layer =
        program.add({on_worker(kOnHost, host), on_gpu(400), blocking(kOnTp, 100), Await{kOnHost}});
    const Result result = run({Repeat{layer, 10}});
    const Time wait(10 * std::max(0, host - 500));
    EXPECT_EQ(result.total, Time(10 * 500) + wait);
    EXPECT_EQ(result.summary()[Cause::kCompute], Time(10 * 400));
    EXPECT_EQ(result.summary()[Cause::kOther], wait);
    EXPECT_EQ(result.summary().wait_for(Worker::kHost), wait);
    EXPECT_EQ(result.layers[0][Pass::kForward].exposed, Time());
    EXPECT_EQ(result.layers[0][Pass::kForward].transfer, Time());
  }
}

TEST_P(BesideTheGpu, EachWorkerHasAQueueOfItsOwn) {
  const Result result =
      run({on_worker(kOnHost, 500), on_worker(kOnCopies, 600), on_worker(kOnCopies, 400),
           on_worker(kOnLaunches, 50), Await{kOnLaunches}, on_gpu(500), Await{kOnHost},
           Await{kOnCopies, 1}, on_gpu(100)});
  EXPECT_EQ(result.total, Time(600 + 400));
  EXPECT_EQ(result.summary().wait_for(Worker::kHost), Time(50));
  EXPECT_EQ(result.summary().wait_for(Worker::kOffload), Time(1000 - 50 - 600));
}

TEST_P(BesideTheGpu, OverlapCostsItsShareOfTheShorter) {
  EXPECT_EQ(run({beside(kOnTp, 400), on_gpu(1000), Await{kOnTp}}).total, Time(1000 + 40));
  const Result exposed = run({beside(kOnTp, 3000), on_gpu(1000), Await{kOnTp}});
  EXPECT_EQ(exposed.total, Time(3000));
  EXPECT_EQ(exposed.summary()[Cause::kCompute], Time(1000 + 100));
  EXPECT_EQ(exposed.layers[1][Pass::kForward].compute, Time(100));
}

TEST_P(BesideTheGpu, CollectivesThatRunTogetherEachTakeTheirShare) {
  EXPECT_EQ(
      run({beside(kOnDp, 400), beside(kOnEp, 500, 0.2), on_gpu(1000), Await{kOnDp}, Await{kOnEp}})
          .total,
      Time(1000 + 40 + 100));
}

TEST_P(BesideTheGpu, BucketsDelayTheLastOneByWhatTheyCost) {
  const BlockId bucket = program.add({on_gpu(1000), beside(kOnDp, 500)});
  const Result result = run({Repeat{bucket, 8}, Await{kOnDp}});
  EXPECT_EQ(result.summary()[Cause::kCompute], Time(8 * 1000 + 7 * 50));
  EXPECT_EQ(result.summary()[Cause::kDp], Time(500));
}

TEST_P(BesideTheGpu, APrefetchCostsOnlyThePartOfItsLayerThatComputes) {
  const BlockId layer = program.add({on_gpu(600), blocking(kOnTp, 400)});
  EXPECT_EQ(run({beside(kOnDp, 500), Repeat{layer}, Await{kOnDp}}).total, Time(1000 + 30));
}

TEST_P(BesideTheGpu, ADispatchCostsTheOtherMicroBatchOnce) {
  // The second dispatch follows the first, and runs for 200 of the first compute and 400 of the
  // next.
  const Result result = run({beside(kOnEp, 800), beside(kOnEp, 700), on_gpu(1000), Await{kOnEp, 1},
                             on_gpu(1000), Await{kOnEp}});
  EXPECT_EQ(result.total, Time(1000 + 100 + 1000 + 40));
}

TEST_P(BesideTheGpu, TrafficBesideNoComputeCostsNone) {
  EXPECT_EQ(run({on_gpu(900), beside(kOnDp, 500), Await{kOnDp}, on_gpu(100)}).total, Time(1500));
  program.stages = {program.add({on_gpu(700), Send{1, 0}}),
                    program.add({beside(kOnDp, 500), Receive{0, 0}, on_gpu(1000), Await{kOnDp}})};
  EXPECT_EQ(run(program).total, Time(700 + 1000));
}

TEST_P(BesideTheGpu, TheLossComesBeforeAMessage) {
  program.stages = {program.add({beside(kOnDp, 500), on_gpu(1000), Send{1, 0}, Await{kOnDp}}),
                    program.add({Receive{0, 0}, on_gpu(1000)})};
  EXPECT_EQ(run(program).total, Time(1000 + 50 + 1000));
}

TEST_P(BesideTheGpu, TheBusiestRankSetsThePace) {
  program.loads = {{0.5, 1, 2, 0.5}};
  const BlockId layer = program.add({on_gpu(100, 0), blocking(kOnEp, 30)});
  const Result result = run({Repeat{layer, 10}});
  EXPECT_EQ(result.total, Time(10 * (200 + 30)));
  EXPECT_EQ(result.stages[0].rank, 2);
  EXPECT_EQ(result.stages[0].imbalance, Time(10 * (200 - 100)));
  EXPECT_EQ(result.summary()[Cause::kEp], Time(10 * 30));
  EXPECT_EQ(result.load_bound, Time());
  if (GetParam() == Runner::kDataflow) return;
  EXPECT_EQ(result.ledger_of(4)[Cause::kCompute], Time(10 * 50));
  EXPECT_EQ(result.ledger_of(4).peer_wait(), Time(10 * 150));
}

TEST(Loads, InLockstepTheirErrorIsBounded) {
  Program program = two_nodes();
  program.loads = {{1, 2}, {3, 1}};
  program.stages = {program.add({on_gpu(100, 0), on_gpu(100, 1)})};
  const Result result = run_paced(Job{program}, false);
  EXPECT_EQ(result.total, Time(200 + 300));
  EXPECT_EQ(result.total - result.load_bound, run_paced(Job{program}, true).total);
}

TEST(Workers, AreNotSlowedWithTheGpu) {
  Program program = two_nodes();
  program.stages = {program.add({on_worker(kOnHost, 1000), on_gpu(100), Await{kOnHost}})};
  const Job job{.program = program, .slowdowns = {{0, 3}}};
  EXPECT_EQ(run_paced(job, false, {.jitter = 0.5}).total, Time(1000));
}

TEST(Workers, NeedAStreamOfTheirOwn) {
  Program program = two_nodes();
  program.stages = {program.add({on_worker(kOnTp, 1000)})};
  EXPECT_THROW(run_paced(Job{program}, false), std::invalid_argument);
}

TEST(Workers, LayersWithAHostAndOverlapAreStillOneStep) {
  Program program = two_nodes();
  const BlockId layer =
      program.add({on_worker(kOnHost, 900), beside(kOnTp, 400), on_gpu(1000), Await{kOnTp},
                   on_worker(kOnLaunches, 50), Await{kOnLaunches}, Await{kOnHost}});
  program.stages = {program.add({Repeat{layer, 1000}})};
  for (const bool contends : {false, true}) {
    EventQueue queue;
    PacedBackend backend(queue, contends);
    const std::vector jobs{Job{program}};
    const RunOptions options;
    const RuntimeContext context{jobs, backend, queue, options};
    const JobCode code = Compiler(context, kNodes).compile(jobs[0]);
    ASSERT_EQ(code.stages[0].steps.size(), 1);
    EXPECT_EQ(code.stages[0].steps[0].duration, Time(1000 + 40 + 50) * 1000);
  }
}

TEST(Workers, HostBoundLayersAreNotRunOneByOne) {
  Program program = two_nodes();
  program.loads = {{1, 2, 3}};
  const BlockId layer =
      program.add({on_worker(kOnHost, 900), on_gpu(100, 0), blocking(kOnTp, 400), Await{kOnHost}});
  constexpr std::int64_t kLayers = 1'000'000'000;
  program.stages = {program.add({Repeat{layer, kLayers}})};
  const Result result = run_paced(Job{program}, true);
  EXPECT_EQ(result.total, Time(900) * kLayers);
  EXPECT_EQ(result.ledger_of(0).peer_wait(), Time(200) * kLayers);
  EXPECT_EQ(result.ledger_of(0).worker_wait(), Time(900 - 300 - 400) * kLayers);
}

int some_between(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

/// The collectives of a communicator take one share, as a model's do.
Program even_program() {
  Program program = ArbitraryProgram(some_between).make();
  for (std::vector<double>& factors : program.loads) factors = {1};
  for (Block& block : program.blocks) {
    for (Op& op : block) {
      if (auto* collective = std::get_if<Communicate>(&op)) {
        collective->gpu_share = 0.1 * (1 + collective->communicator);
      }
    }
  }
  return program;
}

RC_GTEST_PROP(Overlap, AFasterLinkNeverMakesTheIterationLonger, ()) {
  const Program program = even_program();
  PacedBackend::Paces paces;
  for (int& pace : paces) pace = some_between(2, 20);
  const Time slower = run_paced(Job{program}, false, {}, paces).total;
  int& pace = paces[some_between(0, 3)];
  pace = some_between(1, pace - 1);
  constexpr Time kRounding(1000);
  RC_ASSERT(run_paced(Job{program}, false, {}, paces).total <= slower + kRounding);
}

RC_GTEST_PROP(Overlap, CostsAtMostItsShareOfComputeAndOfTraffic, ()) {
  constexpr double kShare = 0.2;
  Program program = even_program();
  const auto run_with = [&](double share) {
    for (Block& block : program.blocks) {
      for (Op& op : block) {
        auto* collective = std::get_if<Communicate>(&op);
        if (collective == nullptr) continue;
        collective->gpu_share = collective->communicator == kOnDp ? share : 0;
        collective->label = {collective->communicator == kOnDp ? 1 : 0};
      }
    }
    return run_paced(Job{program}, false, {}, {7, 7, 7, 7});
  };
  const Result free = run_with(0);
  const Result paid = run_with(kShare);
  const Time compute = free.stages[paid.summary_stage].ledger[Cause::kCompute];
  const Time loss = paid.summary()[Cause::kCompute] - compute;
  constexpr Time kRounding(1000);
  RC_ASSERT(loss >= Time());
  RC_ASSERT(loss <=
            std::min(compute, paid.layers[1][Pass::kForward].transfer).scaled(kShare) + kRounding);
}

}  // namespace
}  // namespace astra::test
