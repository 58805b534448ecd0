#include "astra/run/goodput/goodput.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "system/core/hash.h"
#include "tests/support.h"

namespace astra::test {
namespace {

/// Iterations of a second, and free recovery.
Scenario plain_run(double work, double checkpoint, double mtbf, FailureKind kind = kGpuFailure) {
  Scenario scenario{.iteration = Seconds(1.0),
                    .iterations = static_cast<std::int64_t>(work),
                    .pause = Seconds(checkpoint)};
  scenario.rates[kind] = 1 / mtbf;
  return scenario;
}

Goodput simulated(const Scenario& scenario, int trials, std::optional<Seconds> interval = {}) {
  Notes notes;
  return simulate_goodput(scenario, {.reliability = {.interval = interval}, .trials = trials},
                          notes);
}

TEST(Goodput, RareFailuresAgreeWithYoungAndDaly) {
  for (const auto& [work, checkpoint, mtbf] :
       {std::tuple(8e6, 60.0, 1e5), {3e7, 300.0, 3e6}, {1e6, 2.0, 2e4}, {2e6, 10.0, 2e7}}) {
    const Goodput goodput =
        simulated(plain_run(work, checkpoint, mtbf), mtbf > work ? 100'000 : 2000);
    const double interval = std::sqrt(2 * checkpoint * mtbf);
    EXPECT_NEAR(goodput.outlook().interval.count() / interval, 1, 0.05) << mtbf;
    const double lost = work * (checkpoint / interval + interval / (2 * mtbf));
    EXPECT_NEAR((goodput.mean.total.count() - work) / lost, 1, 0.05) << mtbf;
  }
}

/// Daly's exact mean is M e^(R/M) (e^((t + C)/M) - 1) W / t, which is least where
/// (1 - t/M) e^((t + C)/M) = 1.
TEST(Goodput, FrequentFailuresLeaveYoungsIntervalForTheTrueBest) {
  constexpr double kMtbf = 1800;
  constexpr double kCheckpoint = 900;
  Scenario scenario = plain_run(1e6, kCheckpoint, kMtbf);
  scenario.restart = Seconds(200.0);
  scenario.load = Seconds(100.0);
  scenario.detection = Seconds(450.0);
  double best = 1;
  while ((1 - best / kMtbf) * std::exp((best + kCheckpoint) / kMtbf) > 1) ++best;
  ASSERT_LT(best, 0.75 * std::sqrt(2 * kCheckpoint * kMtbf));

  const Goodput goodput = simulated(scenario, 200);
  EXPECT_NEAR(goodput.outlook().interval.count() / best, 1, 0.03);
  const double failures =
      std::exp(300 / kMtbf) * std::expm1((best + kCheckpoint) / kMtbf) * 1e6 / best;
  EXPECT_NEAR(goodput.mean.all_failures() / failures, 1, 0.01);
  EXPECT_NEAR(goodput.mean.total.count() / (failures * (kMtbf + 450)), 1, 0.01);
}

TEST(Goodput, TheSearchRestsOnTheDraws) {
  Scenario scenario = plain_run(8e6, 60, 1e5);
  scenario.iteration = Seconds(0.01);
  scenario.iterations *= 100;
  EXPECT_NE(best_interval(scenario, {.seed = 1}), best_interval(scenario, {.seed = 2}));
}

/// One segment is tried until it survives.
TEST(Goodput, PercentilesAreThoseOfAGeometricCountOfTries) {
  // A try survives with chance 0.6, so 60% of runs have no failure, 93.6% at most two, and 97.4% at
  // most three. Detection is so long that it counts them.
  Scenario scenario = plain_run(100, 0, -100 / std::log(0.6));
  scenario.detection = Seconds(1e6);
  const Outlook outlook = simulated(scenario, 20'000, Seconds(100.0)).outlook();
  EXPECT_EQ(outlook.median.count(), 100);
  EXPECT_NEAR(outlook.p95.count(), 3e6 + 250, 150);
}

double wait_for_each_failure(std::int64_t spares, double repair, FailureKind kind = kGpuFailure) {
  Scenario scenario = plain_run(1e7, 0, 1000, kind);
  scenario.spares = spares;
  scenario.repair = Seconds(repair);
  scenario.fabric_repair = Seconds(77.0);
  const RunTally mean = run_trials(scenario, 1, 20, {}).mean;
  return mean.waiting.count() / mean.all_failures();
}

TEST(Goodput, SparesMatterAsDerived) {
  EXPECT_NEAR(wait_for_each_failure(0, 3000), 3000, 1e-3);
  // With one spare a wait is w' = max(0, R - w - X). Its steady density is 1 / (M + R) up to R.
  EXPECT_NEAR(wait_for_each_failure(1, 3000) / (3000.0 * 3000 / (2 * (1000 + 3000))), 1, 0.01);
  // Where repairs are far too slow, a node fails again R + M after it failed. In that time all
  // s + 1 fail once, and each trains for M.
  EXPECT_NEAR(wait_for_each_failure(3, 1e5) / ((1e5 + 1000) / 4 - 1000), 1, 0.002);
  // Three nodes are away on average, and never forty.
  EXPECT_EQ(wait_for_each_failure(40, 3000), 0);
}

TEST(Goodput, OnlyANodesPartsNeedASpare) {
  EXPECT_NEAR(wait_for_each_failure(0, 3000, kNodeFailure), 3000, 1e-3);
  EXPECT_NEAR(wait_for_each_failure(0, 3000, kNicFailure), 3000, 1e-3);
  EXPECT_NEAR(wait_for_each_failure(0, 3000, kLinkFailure), 77, 1e-3);
  EXPECT_NEAR(wait_for_each_failure(0, 3000, kSwitchFailure), 77, 1e-3);
  EXPECT_EQ(wait_for_each_failure(0, 3000, kSoftwareFailure), 0);
}

TEST(Goodput, FailuresDivideAsTheirRates) {
  Scenario scenario = plain_run(1e7, 1, 1000);
  scenario.rates[kSwitchFailure] = 3 * scenario.rates[kGpuFailure];
  const RunTally mean = run_trials(scenario, 20, 5, {}).mean;
  EXPECT_NEAR(mean.failures[kSwitchFailure] / mean.failures[kGpuFailure], 3, 0.05);
  EXPECT_DOUBLE_EQ(mean.failures[kSwitchFailure] + mean.failures[kGpuFailure], mean.all_failures());
}

TEST(Goodput, WithoutFailuresOnlyTheLastCheckpointIsWorthWriting) {
  Scenario scenario = plain_run(1000, 7, 1);
  scenario.rates = {};
  EXPECT_DOUBLE_EQ(simulated(scenario, 3).mean.total.count(), 1007);
  EXPECT_DOUBLE_EQ(simulated(scenario, 3, Seconds(300.0)).mean.total.count(), 1000 + 4 * 7);
}

TEST(Goodput, ABackgroundWriteBoundsTheIntervalAndIsLostToo) {
  Scenario scenario = plain_run(1e7, 0.1, 1e5);
  scenario.background = Seconds(1000.0);
  const Goodput goodput = simulated(scenario, 2000);
  EXPECT_EQ(goodput.interval, 1000);
  EXPECT_NEAR(goodput.mean.lost_work.count() / goodput.mean.all_failures(), 1000 + 500, 25);
}

TEST(Goodput, AnEndlessRunIsRefused) {
  EXPECT_THROW(simulated(plain_run(1e6, 3000, 100), 10), EndlessRun);
  Scenario slow_restart = plain_run(1e6, 1, 100);
  slow_restart.restart = Seconds(1e6);
  EXPECT_THROW(simulated(slow_restart, 10), EndlessRun);
  EXPECT_THROW(simulated(plain_run(1e6, 1, 100), 10, Seconds(5000.0)), EndlessRun);
  EXPECT_THROW(simulated(plain_run(1e12, 1, 100), 10), EndlessRun);
}

Scenario random_scenario(Dice& dice) {
  const auto span = [&](int most) { return Seconds(dice.between(0, 100 * most) / 100.0); };
  Scenario scenario{.iteration = Seconds(0.5) + span(3),
                    .iterations = dice.between(1, 500),
                    .detection = span(20),
                    .restart = span(20),
                    .load = span(10),
                    .repair = span(1000),
                    .fabric_repair = span(10),
                    .spares = dice.between(0, 3),
                    .pause = span(10),
                    .background = dice.among({Seconds(), span(10)})};
  for (double& rate : scenario.rates) rate = dice.among({0.0, 1e-4, 2e-3});
  return scenario;
}

RC_GTEST_PROP(GoodputProperty, PartsSumToTheWholeOnAnyThreads, (unsigned seed)) {
  Dice dice(seed);
  const Scenario scenario = random_scenario(dice);
  const int interval = dice.between(1, 40);
  const RunSample one = run_trials(scenario, interval, 200, {seed, 1});
  Seconds sum = one.mean.training;
  for (const LostPart& part : kLostParts) {
    RC_ASSERT((one.mean.*part.value).count() > -1e-9);
    sum += one.mean.*part.value;
  }
  RC_ASSERT(std::abs(sum / one.mean.total - 1) < 1e-12);

  const RunSample many = run_trials(scenario, interval, 200, {seed, 4});
  RC_ASSERT(many.mean.total.count() == one.mean.total.count());
  RC_ASSERT((many.totals == one.totals));
  RC_ASSERT(run_trials(scenario, interval, 7, {seed}).totals[6].count() == one.totals[6].count());
}

RC_GTEST_PROP(GoodputProperty, ASpareOrQuickerDetectionNeverLengthensATrial, (unsigned seed)) {
  Dice dice(seed);
  const Scenario scenario = random_scenario(dice);
  Scenario spared = scenario;
  ++spared.spares;
  Scenario quicker = scenario;
  quicker.detection = {};
  const RunSample before = run_trials(scenario, 10, 20, {seed});
  for (const Scenario& better : {spared, quicker}) {
    const RunSample after = run_trials(better, 10, 20, {seed});
    for (int i = 0; i < 20; ++i) RC_ASSERT(after.totals[i] / before.totals[i] < 1 + 1e-12);
  }
}

/// The slow and obvious trial, on the same draws: it walks through every segment, and keeps a list
/// of the nodes in repair. All failures must be a GPU's.
double walked_total(const Scenario& scenario, std::int64_t interval, std::uint64_t key) {
  double now = 0;
  std::int64_t safe = 0;
  std::vector<double> ready(scenario.spares, 0);
  for (int draw = 0;; ++draw) {
    const double failure = now - std::log(to_fraction(hash_of(key, draw))) / scenario.rate();
    if (draw > 0) now += (scenario.restart + scenario.load).count();
    for (std::int64_t done = safe; now < failure;) {
      const std::int64_t count = std::min(interval, scenario.iterations - done);
      now += (scenario.span_of(count) + scenario.pause).count();
      done += count;
      if (now + scenario.background.count() > failure) break;
      safe = done;
      if (safe == scenario.iterations) return now + scenario.background.count();
    }
    now = failure + scenario.detection.count();
    ready.push_back(now + scenario.repair.count());
    const auto first = std::ranges::min_element(ready);
    now = std::max(now, *first);
    ready.erase(first);
  }
}

RC_GTEST_PROP(GoodputProperty, JumpingBetweenFailuresIsWalkingThroughEachSegment, (unsigned seed)) {
  Dice dice(seed);
  Scenario scenario = random_scenario(dice);
  scenario.rates = {0.01};
  const int interval = dice.between(1, 40);
  const RunSample sample = run_trials(scenario, interval, 5, {seed});
  for (int trial = 0; trial < 5; ++trial) {
    const double walked = walked_total(scenario, interval, hash_of(seed, trial));
    RC_ASSERT(std::abs(sample.totals[trial].count() / walked - 1) < 1e-9);
  }
}

TEST(GoodputSeconds, ReadsUnitsAndRefusesBareNumbers) {
  for (const auto& [text, count] : {std::pair("90s", 90.0),
                                    {"1.5 MIN", 90},
                                    {"2h", 7200},
                                    {"0", 0},
                                    {"1e3 days", 864e5},
                                    {"2y", 2 * 365.25 * 86400}}) {
    EXPECT_DOUBLE_EQ(parse_seconds(text, "it").count(), count) << text;
  }
  for (const char* text : {"10", "", "h", "-1s", "1,5h", "3 m", "1h30min", "1e99s", "nan s"}) {
    EXPECT_THAT(refusal([&] { parse_seconds(text, "it"); }), HasSubstr("with its unit")) << text;
  }
}

}  // namespace
}  // namespace astra::test
