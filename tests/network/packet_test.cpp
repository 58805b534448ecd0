#include <fmt/core.h>

#include <numeric>

#include "astra/run/traffic.h"
#include "network/formats/formats.h"
#include "tests/support.h"

namespace astra::test {
namespace {

/// Single GPUs with NICs of 100 Gb/s, 32 to a leaf. `keys` go in the "packet" object.
Topology hosts(const std::string& keys, const std::string& fabric_keys = "") {
  return topology(
      fmt::format(R"({{"fabric": "fat-tree", "gpu": "H100", "gpus": 64, "gpus_per_node": 1,
                                  "nic": {{"bandwidth": "100Gbps"}}, "packet": {{{}}} {}}})",
                  keys, fabric_keys));
}

/// How long `size` occupies one of those NICs.
Time on_the_wire(Bytes size) {
  return size.scaled((4096 + 62) / 4096.0) / gigabits_per_second(100);
}

NetworkLog send(const std::vector<Flow>& flows, const Topology& cluster,
                Settings settings = {.exact = true}) {
  settings.backend = "packet";
  settings.profile = "ideal";
  Notes notes;
  return run_flows(flows, cluster, settings, notes);
}

PacketCounters counters(const NetworkLog& log) { return log.packets.value_or(PacketCounters()); }

Time last_finish(const NetworkLog& log) {
  return std::ranges::max(log.flows, {}, &FlowResult::finish).finish;
}

/// The mean of one field of a port's samples, from `begin` up to `end`.
double mean_at(const NetworkLog& log, const std::function<bool(const PortSeries&)>& is_port,
               Time begin, Time end, Bytes PortSample::*field) {
  double sum = 0;
  for (const PortSample& sample : std::ranges::find_if(log.series, is_port)->samples) {
    const Time time = log.series_interval * sample.interval;
    if (time >= begin && time < end) sum += (sample.*field).real();
  }
  return sum / ((end - begin) / log.series_interval);
}

constexpr Recording kSeries{.series_interval = microseconds(20)};

class EachControl : public testing::TestWithParam<std::string> {};

TEST_P(EachControl, SendersIntoOnePortConvergeToEqualShares) {
  // They join one by one, and the last has to win its share from the others.
  const Topology cluster = hosts(fmt::format(R"("congestion_control": "{}")", GetParam()));
  for (const int senders : {2, 12}) {
    std::vector<Flow> flows;
    for (int i = 1; i <= senders; ++i)
      flows.push_back({i, 0, mebibytes(600) / senders, microseconds(100) * i});
    const NetworkLog log = send(flows, cluster, {.exact = true, .recording = kSeries});
    const double fair = 12.5e9 * in_seconds(log.series_interval) / senders;
    std::vector<double> shares;
    for (int i = 1; i <= senders; ++i) {
      const double sent = mean_at(
          log, [i](const PortSeries& port) { return port.from == i; }, milliseconds(15),
          milliseconds(35), &PortSample::sent);
      shares.push_back(sent / fair);
    }
    // HPCC aims at 95% of the line, and counts even one queued packet against that.
    const double used = std::accumulate(shares.begin(), shares.end(), 0.0) / senders;
    EXPECT_GT(used, GetParam() == "hpcc" ? 0.8 : 0.95);
    EXPECT_THAT(shares, testing::Each(testing::DoubleNear(used, 0.2 * used)));
    EXPECT_EQ(counters(log).dropped, 0);
    EXPECT_EQ(counters(log).delivered, counters(log).offered);
  }
}

INSTANTIATE_TEST_SUITE_P(Packet, EachControl,
                         testing::Values("dcqcn", "hpcc", "timely", "dctcp", "none"),
                         [](const auto& control) { return control.param; });

TEST(Packet, OneFlowTakesItsWireTimeAndARoundTrip) {
  // The last packet is stored and forwarded once; then four links of 0.5 µs, there and back.
  const Time expected = on_the_wire(mebibytes(1) + Bytes(4096)) + microseconds(2);
  EXPECT_EQ(last_finish(send({{1, 0, mebibytes(1)}}, hosts(""))), expected);
}

TEST(Packet, PfcDropsNothingWhereTheSameIncastOverflowsWithout) {
  const std::string uncontrolled =
      R"("congestion_control": "none", "window": false, "buffer": "4MiB", "timeout": "100us")";
  const std::vector<Flow> flows = incast(hosts("").shape, 16, mebibytes(1));
  const NetworkLog lossless = send(flows, hosts(uncontrolled));
  EXPECT_GT(counters(lossless).pauses, 0);
  EXPECT_EQ(counters(lossless).dropped, 0);
  EXPECT_NEAR(last_finish(lossless) / on_the_wire(mebibytes(16)), 1, 0.01);

  const PacketCounters lossy = counters(send(flows, hosts(uncontrolled + R"(, "pfc": false)")));
  EXPECT_GT(lossy.dropped, 0);
  EXPECT_EQ(lossy.delivered, mebibytes(16));
}

TEST(Packet, ASpreadingPauseSlowsAVictim) {
  // One link of 400 Gb/s joins two switches. GPUs 0 and 1 cross it into GPU 3, which GPUs 5 and 6
  // also send to. The victim goes from 2 to 4, and none of its links is ever full.
  const auto victim = [](const char* control) {
    Topology cluster = topology(
        "9 2 8\n7 8\n0 7 100G 1us\n1 7 100G 1us\n2 7 100G 1us\n3 8 100G 1us\n"
        "4 8 100G 1us\n5 8 100G 1us\n6 8 100G 1us\n7 8 400G 1us\n");
    cluster.roce = {.congestion = {.name = control}, .window = false, .buffer = mebibytes(4)};
    std::vector<Flow> flows{{2, 4, mebibytes(8)}};
    for (const int sender : {0, 1, 5, 6}) flows.push_back({sender, 3, mebibytes(16)});
    return send(flows, cluster).flows[0].slowdown();
  };
  EXPECT_GT(victim("none"), 2);
  EXPECT_LT(victim("hpcc"), 1.15);
}

TEST(Packet, HpccHoldsAShorterQueueThanDcqcn) {
  const auto queue = [](const char* control) {
    const Topology cluster = hosts(fmt::format(R"("congestion_control": "{}")", control));
    const NetworkLog log = send(incast(cluster.shape, 16, mebibytes(8)), cluster,
                                {.exact = true, .recording = kSeries});
    return mean_at(
        log, [](const PortSeries& port) { return port.to == 0; }, milliseconds(2), milliseconds(8),
        &PortSample::peak_queue);
  };
  EXPECT_LT(3 * queue("hpcc"), queue("dcqcn"));
}

TEST(Packet, ALossyLinkStillDeliversEveryByteOnce) {
  const auto lossy = [](const char* recovery, const std::string& routing) {
    const PacketCounters seen = counters(send(
        {{1, 40, mebibytes(16)}},
        hosts(fmt::format(R"("error_rate": 0.005, "recovery": "{}", "timeout": "50us")", recovery),
              R"(, "routing": )" + routing)));
    EXPECT_EQ(seen.delivered, mebibytes(16));
    // Four links each lose 0.5%. The bounds are four standard deviations.
    EXPECT_NEAR(static_cast<double>(seen.dropped) / static_cast<double>(seen.simulated), 0.02,
                0.009);
    EXPECT_EQ(seen.simulated - seen.resent, 4096);
    return static_cast<double>(seen.resent) / static_cast<double>(seen.dropped);
  };
  EXPECT_GT(lossy("go-back-n", R"("ecmp")"), 5);
  EXPECT_LT(lossy("selective-repeat", R"("ecmp")"), 1.2);
  EXPECT_LT(lossy("selective-repeat", R"("spray")"), 1.2);
}

TEST(Packet, ADeadLinkIsReported) {
  EXPECT_THAT(
      [] {
        send({{1, 0, Bytes(1)}}, hosts(R"("error_rate": 1)"));
      },
      testing::ThrowsMessage<RunError>(HasSubstr("from GPU 1 to GPU 0 timed out")));
}

TEST(Packet, APfcDeadlockIsReportedWithItsCycle) {
  // Five switches in a ring, each sending two further on: every ring link waits for the next.
  std::string text = "10 5 10\n5 6 7 8 9\n";
  std::vector<Flow> flows;
  for (int i = 0; i < 5; ++i) {
    text += fmt::format("{} {} 100G 1us\n{} {} 100G 1us\n", i, 5 + i, 5 + i, 5 + (i + 1) % 5);
    flows.push_back({i, (i + 2) % 5, mebibytes(64)});
  }
  Topology ring = topology(text);
  ring.roce = {.congestion = {.name = "none"}, .window = false, .buffer = kibibytes(256)};
  EXPECT_THAT([&] { send(flows, ring); },
              testing::ThrowsMessage<RunError>(
                  testing::AllOf(HasSubstr("PFC deadlock"), HasSubstr("5->6"), HasSubstr("9->5"))));
}

TEST(Packet, SprayingAndAdaptiveRoutingAvoidCollisions) {
  std::vector<Flow> across;
  for (int gpu = 0; gpu < 32; ++gpu) across.push_back({gpu, gpu + 32, mebibytes(4)});
  const auto slowdown = [&](const std::string& keys) {
    return last_finish(send(across, hosts("", keys))) / on_the_wire(mebibytes(4));
  };
  EXPECT_GT(slowdown(""), 1.9);
  EXPECT_LT(slowdown(R"(, "queue_pairs": 16)"), slowdown(""));
  EXPECT_LT(slowdown(R"(, "routing": "spray")"), 1.25);
  EXPECT_LT(slowdown(R"(, "routing": "adaptive")"), 1.1);
}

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

TEST(PacketSettings, ComeFromSimAiConf) {
  Topology cluster = hosts("");
  Notes notes;
  apply_simai_conf(
      decode_text("conf",
                  "CC_MODE 1\r\nPACKET_PAYLOAD_SIZE 9000\r\nrate_ai 50Mb/s\r\nRP_TIMER 900 "
                  "\r\nBUFFER_SIZE 16\r\n"
                  "FCT_OUTPUT_FILE /etc/fct.txt\r\nU_TARGET 0.9\r\nKMIN_MAP 1 100000000000 400\r\n"
                  "KMAX_MAP 1 100000000000 1600\r\nPMAX_MAP 1 100000000000 0.2\r\n"),
      cluster, notes);
  EXPECT_EQ(cluster.transport.payload, Bytes(9000));
  EXPECT_EQ(cluster.roce.congestion.additive_increase, Rate(50'000'000));
  EXPECT_EQ(cluster.roce.congestion.increase_interval, microseconds(900));
  EXPECT_EQ(cluster.roce.buffer, mebibytes(16));
  EXPECT_EQ(cluster.roce.ecn_profiles.at(0).high, Bytes(1'600'000));
  EXPECT_THAT(notes.warnings(),
              testing::ElementsAre("conf: these keys have no effect: FCT_OUTPUT_FILE, U_TARGET"));
  EXPECT_THAT(refusal([&] {
                apply_simai_conf({"conf", "\nCC_MODE 10"}, cluster, notes);
              }),
              HasSubstr("conf:2: unknown CC_MODE"));
  EXPECT_THAT(refusal([] { hosts(R"("bufer": "1MiB")"); }), HasSubstr("did you mean 'buffer'?"));
}

}  // namespace
}  // namespace astra::test
