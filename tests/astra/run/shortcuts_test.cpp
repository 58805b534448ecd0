#include <fmt/core.h>

#include "tests/support.h"

namespace astra::test {
namespace {

class RandomJobs : public testing::TestWithParam<std::string> {};

TEST_P(RandomJobs, ShortcutsMatchExactAndThePartsSumToTheTotal) {
  int folded = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    const RandomJob job = random_job(seed, 26);
    SCOPED_TRACE(job.workload + job.topology + job.schedule);
    const Topology cluster = topology(job.topology);
    const auto result = [&](bool exact) {
      return run(job.workload, cluster, {.backend = GetParam(), .seed = seed, .exact = exact},
                 {.schedule = job.schedule})
          .result;
    };
    const Result quick = result(false);
    const Result exact = result(true);
    folded += quick.classes.size() < exact.classes.size() ? 1 : 0;
    ASSERT_NEAR(quick.total / exact.total, 1, 1e-3);
    for (int rank = 0; rank < exact.ranks; ++rank) {
      ASSERT_EQ(quick.ledger_of(rank).total(), quick.total);
      ASSERT_EQ(exact.ledger_of(rank).total(), exact.total);
      ASSERT_NEAR(quick.ledger_of(rank)[Cause::kBubble] / quick.total,
                  exact.ledger_of(rank)[Cause::kBubble] / exact.total, 1e-3);
    }
  }
  EXPECT_GT(folded, 30);
}

INSTANTIATE_TEST_SUITE_P(Backends, RandomJobs, testing::Values("analytical", "flow"),
                         [](const auto& backend) { return backend.param; });

TEST(Shortcuts, ExtrapolatedMicroBatchesMatchExact) {
  int extrapolated = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const RandomJob job = random_job(seed, 30);
    SCOPED_TRACE(job.workload + job.topology + job.schedule);
    Notes notes;
    TextWorkload workload = read_text_workload({"job", job.workload}, notes);
    if (workload.gpus > 16) continue;
    workload.micro_batches = 800 * workload.pp;
    workload.scale_compute(workload.micro_batches);
    const auto result = [&](bool exact) {
      return run_text_job(workload, topology(job.topology), {.schedule = job.schedule},
                          {.exact = exact}, notes)
          .result;
    };
    const Result quick = result(false);
    const Result exact = result(true);
    EXPECT_NEAR(quick.total / exact.total, 1, 1e-3);
    EXPECT_EQ(quick.summary().total(), quick.total);
    EXPECT_EQ(quick.summary()[Cause::kCompute], exact.summary()[Cause::kCompute]);
    extrapolated +=
        testing::Value(notes.assumptions(), testing::Contains(HasSubstr("extrapolated"))) ? 1 : 0;
  }
  EXPECT_GT(extrapolated, 10);
}

TEST(Shortcuts, NoticeASlowLink) {
  // Two servers of two GPUs, in which GPU 3's NIC runs at a quarter of the rate.
  const Topology cluster = topology(
      "7 2 2 1 8 H100\n4 5 6\n0 4 1T 0\n1 4 1T 0\n2 5 1T 0\n3 5 1T 0\n"
      "0 6 400G 0\n1 6 400G 0\n2 6 400G 0\n3 6 100G 0\n");
  const Result result = run(workload_text("model_parallel_NPU_group: 2",
                                          {"a -1 0 NONE 0 0 NONE 0 0 ALLREDUCE 4096000 0"}),
                            cluster)
                            .result;
  EXPECT_NEAR(result.ledger_of(1)[Cause::kDp] / result.ledger_of(0)[Cause::kDp], 4, 1e-6);
}

TEST(SingleCollective, NoRateBeatsItsLinks) {
  Dice dice(7);
  for (int trial = 0; trial < 200; ++trial) {
    const int stride = dice.among({1, 2, 8});
    const Communicator group{Cause::kDp, stride, dice.between(2, 12)};
    const Collective collective = kCollectives[dice.between(0, 4)].value;
    const Bytes size(std::int64_t{1} << dice.between(2, 35));
    const Settings settings{.backend = dice.among({"analytical", "flow"}),
                            .profile = "ideal",
                            .forced_algorithms = {kAlgorithms[dice.between(0, 7)].value}};
    Notes notes;
    const Time time = time_collective(collective, size, group, stride * group.size,
                                      plain_cluster("rail-optimized", 96), settings, notes);
    // Some rank must take in the others' part, through its NIC and, if it has neighbours, NVLink.
    const double ports = kNicBytesPerMicrosecond + (stride < 8 ? kNvlinkBytesPerMicrosecond : 0);
    EXPECT_GE(in_microseconds(time + Time(8)), size.real() * (group.size - 1) / group.size / ports);
  }
}

}  // namespace
}  // namespace astra::test
