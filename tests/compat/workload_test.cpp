#include <astra/text_job.h>
#include <astra/trace_job.h>
#include <astra/user_job.h>
#include <workload/text/busbw_table.h>
#include <workload/text/grouping.h>
#include <workload/text/overlap.h>
#include <workload/text/text_workload.h>

#include "support.h"

namespace compat {
namespace {

/// Two ranks compute for 2 ms, and then all-reduce for 1 ms on a `star`.
TextWorkload one_row() {
  const RowPass forward{.compute = milliseconds(2),
                        .collective = Collective::kAllReduce,
                        .scope = Scope::kPolicy,
                        .size = kMillisecondOfBytes};
  return {.header = Location{"a.txt", 1},
          .policy = Policy::kTransformer,
          .tp = 2,
          .ep = 1,
          .pp = 1,
          .vpp = 1,
          .micro_batches = 1,
          .gpus = 2,
          .pipeline_message = Bytes(),
          .last_bottom_row = 0,
          .checkpoints = std::vector<int>(),
          .recompute_rows = std::vector<int>(),
          .rows = {Row{.name = "layer",
                       .line = 3,
                       .policy = Policy::kTransformer,
                       .passes = {forward},
                       .update = Time()}}};
}

TEST(ReleasedWorkloads, Text) {
  static_assert(counts_from_zero(Policy::kTransformer, Policy::kData, Policy::kModel,
                                 Policy::kDataModel, Policy::kModelData, Policy::kCustomized,
                                 Policy::kDlrm, Policy::kMicro));
  static_assert(counts_from_zero(Scope::kPolicy, Scope::kEp, Scope::kDpEp, Scope::kDp, Scope::kTpEp,
                                 Scope::kStage));
  static_assert(kMostMicroBatches == 1 << 24);
  Notes notes;
  TextWorkload read = read_text_workload({"a.txt", to_text(one_row())}, notes);
  read.scale_compute(1.5);
  EXPECT_EQ(read.rows.at(0)[Pass::kForward].compute, milliseconds(3));
  EXPECT_EQ(job_size(read, std::nullopt, 8, notes), 2);
  read.gpus.reset();
  EXPECT_EQ(job_size(read, 4, 8, notes), 4);
}

TEST(ReleasedWorkloads, Grouping) {
  Notes notes;
  const Grouping grouping(one_row(), 8, 4, notes);
  EXPECT_EQ(grouping.degrees().dp, 4);
  EXPECT_TRUE(grouping.communicators() == (std::vector<Communicator>{{Cause::kTp, 1, 2}}));
  EXPECT_EQ(grouping.communicator({0, Pass::kForward}), 0);
  EXPECT_EQ(grouping.communicator({0, Pass::kInputGradient}), std::nullopt);
}

TEST(ReleasedWorkloads, TextJobs) {
  const TextJobOptions options{.gpus = 2,
                               .schedule = "",
                               .chunks = 1,
                               .compute_scale = 2,
                               .overlap = Overlap{.tp = 0.5, .ep = 0, .dp = 0.25, .pp = 0}};
  EXPECT_EQ(options.overlap.exposed_share(Cause::kDpEp), 0.75);
  Simulator cluster = star(2);
  const Outcome outcome =
      run_text_job(one_row(), cluster.topology, options, cluster.settings, cluster.notes);
  EXPECT_NEAR(in_milliseconds(outcome.result.total), 2 * 2 + 0.5, 0.01);
  EXPECT_EQ(outcome.schedule, "none");
  EXPECT_EQ(lower_text_job(one_row(), cluster.topology.shape, options, cluster.notes).ranks(), 2);

  static_assert(kFormula == "formula");
  EXPECT_THROW(lower_text_job(one_row(), cluster.topology.shape,
                              {.schedule = std::string(kFormula)}, cluster.notes),
               InputError);
}

TEST(ReleasedWorkloads, TheClosedForm) {
  const BusbwTable table(TextFile{"busbw.yaml", "TP:\n  allreduce: 10\n"});
  Notes notes;
  // The bus factor of an all-reduce on two ranks is 1.
  const double expected = kMillisecondOfBytes.real() / (10 * kGibibyte);
  const Time time =
      table.time(Collective::kAllReduce, kMillisecondOfBytes, {Cause::kTp, 1, 2}, notes);
  EXPECT_NEAR(in_seconds(time), expected, 1e-6);
  const Outcome outcome = run_closed_form(one_row(), table, 8, {}, notes);
  EXPECT_NEAR(in_seconds(outcome.result.total), 2e-3 + expected, 1e-6);
}

TEST(ReleasedWorkloads, Traces) {
  // Two messages, each after its length. The metadata has version "1". The node has id 1, name "a",
  // type 4 (compute) and a duration of 100 µs.
  const ScratchFile file("one.0.et",
                         "\x03\x0a\x01\x31"
                         "\x09\x08\x01\x12\x01\x61\x18\x04\x38\x64");
  Simulator cluster = star(4);
  const UserJob loaded = cluster.load_workload(file.path());
  const std::shared_ptr<const chakra::Trace> trace = std::get<TraceJob>(loaded.form).trace;
  const TraceJob job{.trace = trace, .gpus = 2, .compute_scale = 3};
  EXPECT_EQ(job_size(job, 4, cluster.notes), 2);
  EXPECT_EQ(lower_trace_job(job, cluster.topology.shape, cluster.notes).ranks(), 2);
  const Outcome outcome = run_trace_job(job, cluster.topology, cluster.settings, cluster.notes);
  EXPECT_EQ(outcome.result.total, microseconds(300));
  EXPECT_EQ(outcome.schedule, kTraced);
}

TEST(ReleasedWorkloads, UserJobs) {
  const UserJob job{.name = "own", .form = TextJob{.workload = one_row(), .options = {}}};
  EXPECT_EQ(job.model(), nullptr);
  EXPECT_NE((UserJob{"model", ModelJob()}.model()), nullptr);
  Simulator cluster = star(2);
  EXPECT_EQ(program_of(job, cluster.topology, cluster.notes).ranks(), 2);
  const JobRun run = run_user_job(job, cluster.topology, cluster.settings, cluster.notes);
  EXPECT_EQ(run.prediction(), nullptr);
  EXPECT_NEAR(in_milliseconds(run.outcome().result.total), 3, 0.01);

  const Outcome outcome{.result = Result(),
                        .degrees = Degrees{.gpus = 8, .tp = 2, .pp = 2, .dp = 2, .ep = 1},
                        .schedule = "gpipe",
                        .chunks = 1,
                        .micro_batches = 4};
  EXPECT_EQ((JobRun{.answer = Prediction{outcome}}.outcome().micro_batches), 4);
}

}  // namespace
}  // namespace compat
