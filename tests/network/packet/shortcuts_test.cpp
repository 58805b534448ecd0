#include <fmt/core.h>

#include <numeric>

#include "tests/network/packet/hosts.h"
#include "tests/support.h"

namespace astra::test {
namespace {

TEST(Packet, SeriesAreTrueAcrossSkippedTime) {
  const std::vector<Flow> flows{{1, 0, mebibytes(64)}, {2, 0, mebibytes(32), milliseconds(1)}};
  const NetworkLog quick = send(flows, hosts(""), {.recording = kSeries});
  const NetworkLog exact = send(flows, hosts(""), {.exact = true, .recording = kSeries});
  EXPECT_GT(counters(quick).skipped, 4 * counters(quick).simulated);
  for (int ms = 0; ms < 8; ++ms) {
    const auto mean = [&](const NetworkLog& log, int from, Bytes PortSample::*field) {
      return mean_at(
          log,
          [from](const PortSeries& port) { return from < 0 ? port.to == 0 : port.from == from; },
          milliseconds(ms), milliseconds(ms + 1), field);
    };
    EXPECT_NEAR(mean(quick, 1, &PortSample::sent) / mean(exact, 1, &PortSample::sent), 1, 0.02);
    EXPECT_NEAR(mean(quick, -1, &PortSample::peak_queue), mean(exact, -1, &PortSample::peak_queue),
                2 * 4158);
  }
}

/// Over some seeds: the mean total, and the distance between the extremes.
std::pair<double, double> totals(const RandomJob& job, bool exact, int seeds,
                                 PacketCounters& seen) {
  std::vector<double> times;
  for (int seed = 0; seed < seeds; ++seed) {
    const Result result = run(job.workload, topology(job.topology),
                              {.backend = "packet",
                               .seed = static_cast<std::uint64_t>(seed),
                               .exact = exact,
                               .jitter = 0.02},
                              {.schedule = job.schedule})
                              .result;
    EXPECT_EQ(counters(result.network).offered, counters(result.network).delivered);
    seen += counters(result.network);
    times.push_back(in_microseconds(result.total));
  }
  return {std::accumulate(times.begin(), times.end(), 0.0) / seeds,
          std::ranges::max(times) - std::ranges::min(times)};
}

TEST(Packet, ShortcutsStayWithinOnePercentOfExact) {
  PacketCounters quick;
  for (unsigned seed = 0; seed < 24; ++seed) {
    const RandomJob job = random_job(seed, 24);
    SCOPED_TRACE(job.workload + job.topology);
    PacketCounters exact;
    if (std::abs(totals(job, false, 1, quick).first / totals(job, true, 1, exact).first - 1) < 0.01)
      continue;
    // Only random marking excuses a larger gap, and then the means must agree.
    EXPECT_GT(exact.marked, 0);
    const auto [mean, spread] = totals(job, true, 5, exact);
    EXPECT_NEAR(totals(job, false, 5, quick).first, mean, std::max(0.01 * mean, spread));
  }
  EXPECT_GT(quick.skipped, 0);
  EXPECT_GT(quick.remembered, 0);
}

TEST(Packet, TrainsSpareNvlinkPacketsAndHardlyChangeTheTime) {
  // HPCC's rate never stands still, so nearly all that is skipped here is by trains.
  const Topology cluster = topology(R"({"fabric": "rail-optimized", "gpu": "H100", "gpus": 16,
                                        "packet": {"congestion_control": "hpcc"}})");
  const std::string job = workload_text("model_parallel_NPU_group: 16 all_gpus: 16",
                                        {"a -1 0 ALLTOALL 134217728 0 NONE 0 0 NONE 0 0"});
  Settings settings{
      .backend = "packet", .profile = "ideal", .forced_algorithms = {Algorithm::kPxn}};
  const Result quick = run(job, cluster, settings).result;
  settings.exact = true;
  const Result exact = run(job, cluster, settings).result;
  const PacketCounters packets = counters(quick.network);
  EXPECT_NEAR(quick.total / exact.total, 1, 0.005);
  EXPECT_EQ(packets.simulated + packets.skipped, counters(exact.network).simulated);
  // Of a GPU's 15 shares, 14 cross NVLink and 8 the fabric.
  EXPECT_GT(packets.skipped, packets.simulated);
}

TEST(Packet, ShortcutsHoldOnACongestedFabric) {
  for (const char* control : {"dcqcn", "hpcc", "timely", "dctcp"}) {
    const Topology cluster =
        hosts(fmt::format(R"("congestion_control": "{}")", control), R"(, "oversubscription": 4)");
    const std::vector<Flow> flows = permutation(64, mebibytes(16), 3);
    // Marking is random, so the sums over five seeds are compared.
    Time quick;
    Time exact;
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      quick += last_finish(send(flows, cluster, {.seed = seed}));
      exact += last_finish(send(flows, cluster, {.seed = seed, .exact = true}));
    }
    EXPECT_NEAR(quick / exact, 1, 0.01) << control;
  }
}

TEST(Packet, OneThreadAndTwoWriteTheSameBytes) {
  const Scratch scratch;
  const std::string job = scratch.write(
      "job.txt",
      workload_text(
          "model_parallel_NPU_group: 4 pp: 2 ep: 4 ga: 2 pp_comm: 4000000",
          {"a -1 50000 ALLTOALL_EP 8000000 50000 ALLREDUCE 2000000 10000 ALLREDUCE 16000000 0"}));
  const std::string cluster = scratch.write(
      "topo.json",
      R"({"fabric": "rail-optimized", "gpu": "H100", "gpus": 32, "oversubscription": 2})");
  for (const std::vector<std::string>& mode :
       {std::vector<std::string>{"--exact"}, {"--series", "50us", "--fct"}, {"--jitter", "0.1"}}) {
    const auto output = [&](const char* threads) {
      std::vector<std::string> words{"-w",        job,      "-n", cluster,
                                     "--backend", "packet", "-t", threads};
      words.insert(words.end(), mode.begin(), mode.end());
      const CommandResult result = simai(scratch, words);
      EXPECT_EQ(result.status, 0) << result.err;
      return scratch.read("out/summary.json") + scratch.read("out/EndToEnd.csv") +
             (mode[0] == "--series" ? scratch.read("out/ports.csv") + scratch.read("out/flows.csv")
                                    : "");
    };
    EXPECT_TRUE(output("1") == output("2")) << mode[0];
  }
}

}  // namespace
}  // namespace astra::test
