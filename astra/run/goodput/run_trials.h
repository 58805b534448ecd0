#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include <optional>
#include "astra/run/goodput/scenario.h"

// One trial is a whole training run. It stops for a checkpoint after each `interval` iterations,
// and after its last. Failures come at a constant rate while it trains, checkpoints or restarts.
// After one, it waits for detection, then for a node if no spare is ready, and then restarts from
// its last safe checkpoint.

namespace astra {

/// Where a run's time goes, and what interrupts it.
struct RunTally {
  Seconds total;
  Seconds training;     ///< Iterations that count.
  Seconds checkpoints;  ///< Pauses for those that became safe.
  Seconds lost_work;    ///< All that ran between the last safe checkpoint and a failure.
  Seconds detection;
  Seconds waiting;  ///< For a repair.
  Seconds restarts;
  ByFailure<double> failures{};

  double all_failures() const;
  /// Adds `weight` times each of the other's figures.
  void add(const RunTally& other, double weight);
};

/// With `training`, these sum to `total`.
struct LostPart {
  std::string_view key;
  std::string_view name;
  Seconds RunTally::*value;
};

inline constexpr auto kLostParts =
    std::to_array<LostPart>({{"checkpoints", "checkpoints", &RunTally::checkpoints},
                             {"lost_work", "lost work", &RunTally::lost_work},
                             {"detection", "detection", &RunTally::detection},
                             {"waiting", "waiting for repair", &RunTally::waiting},
                             {"restarts", "restarts", &RunTally::restarts}});

struct Sampling {
  std::uint64_t seed = 0;
  int threads = 0;                       ///< At most; 0 for one a core. The results are the same.
  std::function<void(double)> progress;  ///< Calls never overlap.
};

struct RunSample {
  RunTally mean;
  std::vector<Seconds> totals;  ///< By trial.
};

/// Runs trials 0 to `trials` - 1, at a cost in proportion to their failures. A trial's failures are
/// a function of the seed and its number, so it meets the same ones at any interval.
RunSample run_trials(const Scenario& scenario, std::int64_t interval, int trials,
                     const Sampling& sampling);

/// The mean failures in a trial, by Daly's formula (2006). It only tells what trials will cost, and
/// whether they will end. It may be infinite.
double expected_failures(const Scenario& scenario, std::int64_t interval);

inline constexpr double kMostStretch = 1000;
inline constexpr double kMostFailures = 2e6;

/// How many times longer failures keep the job running, by the same formula.
double expected_stretch(const Scenario& scenario, std::int64_t interval);

/// Whether it stays within both limits.
bool can_finish(const Scenario& scenario, std::int64_t interval);

/// The iterations between checkpoints that give the shortest mean run, found by running trials at
/// many. Nothing if the run can finish at none.
std::optional<std::int64_t> best_interval(const Scenario& scenario, const Sampling& sampling);

struct IntervalPoint {
  std::int64_t interval = 1;
  Seconds mean;  ///< Of the whole run.
};

/// From an eighth to eight times the `best`, as far as the run stays of a like length.
std::vector<IntervalPoint> interval_curve(const Scenario& scenario, std::int64_t best,
                                          const Sampling& sampling);

}  // namespace astra
