#include "system/result/record.h"

#include <map>

#include "astra/job/model_job.h"
#include "astra/presets/models.h"
#include "tests/support.h"
#include "tests/system/runtime/arbitrary_program.h"

namespace astra::test {
namespace {

using Kind = Activity::Kind;

/// A timeline's computes and waits follow each other to the end, and add up to the rank's ledger.
void expect_whole(const Result& result, const Timeline& timeline) {
  Ledger ledger;
  Time clock;
  int gaps = 0;
  for (const Activity& top : timeline.activities) {
    expand(*result.record, top, [&](const Activity& activity) {
      if (activity.kind != Kind::kCompute && activity.kind != Kind::kWait) return;
      gaps += activity.begin == clock ? 0 : 1;
      clock = activity.end();
      ledger[activity.cause] += activity.duration;
      if (activity.worker != Worker::kNone) ledger.wait_for(activity.worker) += activity.duration;
    });
  }
  EXPECT_EQ(gaps, 0);
  EXPECT_EQ(ledger.worker_wait(), result.ledger_of(timeline.rank).worker_wait());
  EXPECT_EQ(clock, result.total);
  for (int cause = 0; cause <= static_cast<int>(Cause::kBubble); ++cause) {
    EXPECT_EQ(ledger[static_cast<Cause>(cause)],
              result.ledger_of(timeline.rank)[static_cast<Cause>(cause)]);
  }
}

void expect_recorded_whole(const Result& result) {
  for (const Timeline& timeline : result.record->timelines) expect_whole(result, timeline);
  Time path;
  walk_critical_path(*result.record,
                     [&](int, const Activity& part) { path += part.duration * part.count; });
  EXPECT_EQ(path, result.total);
}

/// The first stage's first rank runs each collective and message as often as `uses` says.
void expect_uses_as_run(const Record& record) {
  std::map<int, std::int64_t> listed;
  for (const Use& use : record.uses) {
    if (record.operations[use.operation].groups.first == 0) listed[use.operation] += use.runs;
  }
  std::map<int, std::int64_t> seen;
  for (const Activity& top : record.timelines[0].activities) {
    expand(record, top, [&](const Activity& activity) {
      const bool moves = activity.kind == Kind::kTransfer || activity.kind == Kind::kSend;
      if (moves && activity.operation != Activity::kNone) ++seen[activity.operation];
    });
  }
  EXPECT_EQ(seen, listed);
}

TEST(Record, WatchingChangesNothingAndAccountsForEveryTick) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const RandomJob job = random_job(seed, 16);
    const Topology cluster = topology(job.topology);
    Settings settings{.backend = std::array{"flow", "analytical", "flow", "packet"}[seed % 4],
                      .exact = seed % 7 == 0,
                      .jitter = seed % 5 == 0 ? 0.2 : 0};
    const Time unwatched =
        run(job.workload, cluster, settings, {.schedule = job.schedule}).result.total;
    settings.watch = Watch{.everything = true};
    const Result result = run(job.workload, cluster, settings, {.schedule = job.schedule}).result;
    EXPECT_EQ(result.total, unwatched);
    expect_recorded_whole(result);
    expect_uses_as_run(*result.record);

    settings.watch = Watch{{result.ranks - 1}};
    const Result one = run(job.workload, cluster, settings, {.schedule = job.schedule}).result;
    expect_whole(one, one.record->timelines.at(0));
  }
}

TEST(Record, AccountsForEveryTickOfAnyProgram) {
  const Topology cluster = plain_cluster("fat-tree", 128);
  for (unsigned seed = 0; seed < 90; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Program program =
        ArbitraryProgram([&](int low, int high) { return dice.between(low, high); }).make();
    Settings settings = ideal(seed % 2 == 0 ? "analytical" : "flow");
    settings.exact = seed % 3 == 0;
    settings.watch = Watch{.everything = true};
    Notes notes;
    expect_recorded_whole(simulate(program, cluster, settings, notes));
  }
}

TEST(Record, OverlapIsRecordedAsItRan) {
  Notes notes;
  Model model = find_model("mixtral-8x7b", notes);
  model.layers = 8;
  const Topology cluster =
      topology(R"({"fabric": "fat-tree", "gpu": "H100", "gpus": 64, "radix": 16})");
  for (const char* stack : {"nemo", "fsdp"}) {
    const Platform platform = platform_for(cluster.gpu, stack, "nccl");
    TrainingPlan plan = platform.stack.defaults;
    plan.gpus = plan.global_batch = 64;
    plan.tp = 8;
    plan.pp = plan.chunks = plan.ep = 2;
    for (const char* backend : {"analytical", "flow"}) {
      const Settings settings{.backend = backend, .watch = Watch{.everything = true}};
      const Result result = predict(model, plan, cluster, platform, settings, notes).outcome.result;
      expect_recorded_whole(result);
      expect_uses_as_run(*result.record);
    }
  }
}

}  // namespace
}  // namespace astra::test
