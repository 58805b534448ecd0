#include "astra/run/goodput/run_trials.h"

#include <algorithm>
#include <cmath>

namespace astra {
namespace {

/// The nearest interval to `wanted` that is allowed, and that cuts the run into like segments.
std::int64_t even_interval(const Scenario& scenario, double wanted) {
  const auto all = static_cast<double>(scenario.iterations);
  const std::int64_t segments = std::llround(all / std::round(std::clamp(wanted, 1.0, all)));
  return std::max(divide_up(scenario.iterations, segments), scenario.shortest_interval());
}

/// Those that can finish, of `centre` x 2^(i `octaves` / `steps`) for i from -`steps` to `steps`.
std::vector<std::int64_t> intervals_around(const Scenario& scenario, std::int64_t centre,
                                           double octaves, int steps) {
  std::vector<std::int64_t> intervals{centre};
  for (int i = -steps; i <= steps; ++i) {
    const std::int64_t interval =
        even_interval(scenario, static_cast<double>(centre) * std::exp2(i * octaves / steps));
    if (i != 0 && can_finish(scenario, interval)) intervals.push_back(interval);
  }
  std::ranges::sort(intervals);
  intervals.erase(std::unique(intervals.begin(), intervals.end()), intervals.end());
  return intervals;
}

/// Enough to see some 50,000 failures, unless most trials have none. The best interval's error is
/// then about 0.2%.
int trials_for(const Scenario& scenario, std::int64_t interval) {
  constexpr double kFailures = 50'000;
  return static_cast<int>(std::ceil(kFailures / (expected_failures(scenario, interval) + 0.5)));
}

RunTally mean_of(const Scenario& scenario, std::int64_t interval, int trials,
                 const Sampling& sampling) {
  return run_trials(scenario, interval, trials, {sampling.seed, sampling.threads}).mean;
}

/// The time that an interval decides. All other loss grows with the time spent running, so the
/// least of this is the least of the total; and it is far less noisy.
double waste(const Scenario& scenario, std::int64_t interval, int trials,
             const Sampling& sampling) {
  const RunTally mean = mean_of(scenario, interval, trials, sampling);
  return (mean.checkpoints + mean.lost_work).count();
}

/// Halves the interval until it has clearly passed the best, which is below the MTBF.
std::optional<std::int64_t> roughly_best(const Scenario& scenario, const Sampling& sampling) {
  constexpr double kClearlyWorse = 1.5;
  std::optional<std::int64_t> best;
  double least = 0;
  double wanted =
      std::min(scenario.mtbf().value_or(scenario.work()), scenario.work()) / scenario.iteration;
  for (std::int64_t interval = 0; interval != scenario.shortest_interval(); wanted /= 2) {
    interval = even_interval(scenario, wanted);
    if (!can_finish(scenario, interval)) continue;
    const double wasted = waste(scenario, interval, trials_for(scenario, interval), sampling);
    if (!best || wasted < least) {
      best = interval;
      least = wasted;
    }
    if (wasted >= kClearlyWorse * least) break;
  }
  return best;
}

struct Probe {
  double x;
  double y;
};

/// Where the least-squares parabola through the points is lowest, if it opens upwards. It is fitted
/// in the orthogonal basis 1, u and q = u^2 - skew u - spread, where u is x less its mean.
std::optional<double> lowest_of_parabola(const std::vector<Probe>& points) {
  const auto mean = [&](const auto& term) {
    double sum = 0;
    for (const Probe& point : points) sum += term(point);
    return sum / static_cast<double>(points.size());
  };
  const double middle = mean([](Probe p) { return p.x; });
  const auto u = [&](Probe p) { return p.x - middle; };
  const double spread = mean([&](Probe p) { return u(p) * u(p); });
  const double skew = mean([&](Probe p) { return u(p) * u(p) * u(p); }) / spread;
  const auto q = [&](Probe p) { return u(p) * (u(p) - skew) - spread; };
  const double slope = mean([&](Probe p) { return u(p) * p.y; }) / spread;
  const double bend =
      mean([&](Probe p) { return q(p) * p.y; }) / mean([&](Probe p) { return q(p) * q(p); });
  if (!(bend > 0)) return std::nullopt;
  return middle + (skew - slope / bend) / 2;
}

/// The bottom of the curve is too flat to pick the lowest of noisy points, so a parabola in the
/// interval's logarithm is laid through them, unless there are only a few to choose from.
std::int64_t refined(const Scenario& scenario, std::int64_t centre, double octaves,
                     const Sampling& sampling) {
  constexpr std::size_t kFewestToFit = 5;
  const std::vector<std::int64_t> intervals = intervals_around(scenario, centre, octaves, 3);
  if (intervals.size() == 1) return centre;
  const int trials = trials_for(scenario, centre);
  std::vector<Probe> points;
  for (const std::int64_t interval : intervals) {
    points.push_back(
        {std::log(static_cast<double>(interval)), waste(scenario, interval, trials, sampling)});
  }
  if (const auto x = points.size() < kFewestToFit ? std::nullopt : lowest_of_parabola(points)) {
    const std::int64_t fitted =
        even_interval(scenario, std::exp(std::clamp(*x, points.front().x, points.back().x)));
    if (can_finish(scenario, fitted)) return fitted;
  }
  return intervals[std::ranges::min_element(points, {}, &Probe::y) - points.begin()];
}

}  // namespace

std::optional<std::int64_t> best_interval(const Scenario& scenario, const Sampling& sampling) {
  if (!scenario.mtbf()) return scenario.iterations;
  const auto rough = roughly_best(scenario, sampling);
  if (!rough) return std::nullopt;
  return refined(scenario, refined(scenario, *rough, 1, sampling), 0.5, sampling);
}

std::vector<IntervalPoint> interval_curve(const Scenario& scenario, std::int64_t best,
                                          const Sampling& sampling) {
  constexpr double kLikeLength = 2;
  const int trials = trials_for(scenario, best);
  const double most = kLikeLength * expected_failures(scenario, best);
  std::vector<IntervalPoint> curve;
  for (const std::int64_t interval : intervals_around(scenario, best, 3, 6)) {
    if (expected_failures(scenario, interval) > most) continue;
    curve.push_back({interval, mean_of(scenario, interval, trials, sampling).total});
  }
  return curve;
}

}  // namespace astra
