#include "system/runtime/accounting/loads.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace astra {
namespace {

/// After how many ranks of a stage the loads repeat.
int period_of_loads(const Program& program) {
  std::int64_t period = 1;
  for (const std::vector<double>& factors : program.loads) {
    period = std::min<std::int64_t>(std::lcm(period, std::ssize(factors)), program.ranks_per_stage);
  }
  return static_cast<int>(period);
}

/// By rank, the picoseconds of a stage's compute that have a load.
std::vector<double> loaded_compute(const Program& program, const StageTotals& totals, int ranks) {
  std::vector<double> sums(ranks);
  for (std::size_t load = 0; load < totals.unloaded.size(); ++load) {
    for (int rank = 0; rank < ranks; ++rank) {
      sums[rank] += totals.unloaded[load].real() * program.load_factor(load, rank);
    }
  }
  return sums;
}

}  // namespace

std::vector<double> largest_factors(const Program& program) {
  std::vector<double> largest;
  for (const std::vector<double>& factors : program.loads) {
    const auto taken = std::min<std::ptrdiff_t>(std::ssize(factors), program.ranks_per_stage);
    largest.push_back(*std::max_element(factors.begin(), factors.begin() + taken));
  }
  return largest;
}

void describe_loads(Result& result, const Job& job, const JobManifest& manifest,
                    bool took_largest) {
  const Program& program = job.program;
  if (program.loads.empty()) return;
  const int period = period_of_loads(program);
  std::vector<double> over_stages(period);
  for (std::size_t stage = 0; stage < result.stages.size(); ++stage) {
    const std::vector<double> sums = loaded_compute(program, manifest.stages[stage], period);
    const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / period;
    result.stages[stage].imbalance =
        Time::nearest(std::max(0.0, std::ranges::max(sums) - mean)) * job.iterations;
    for (int rank = 0; rank < period; ++rank) over_stages[rank] += sums[rank];
  }
  if (!took_largest) return;

  // The iteration is no shorter than that of the busiest rank alone, with its own factors.
  const auto busiest = std::ranges::max_element(over_stages) - over_stages.begin();
  const std::vector<double> largest = largest_factors(program);
  Time added;
  double worst_share = 0;
  for (std::size_t stage = 0; stage < result.stages.size(); ++stage) {
    result.stages[stage].rank = static_cast<int>(stage * program.ranks_per_stage + busiest);
    const std::vector<Time>& unloaded = manifest.stages[stage].unloaded;
    for (std::size_t load = 0; load < unloaded.size(); ++load) {
      const double excess = largest[load] - program.load_factor(load, busiest);
      if (excess == 0 || unloaded[load].is_zero()) continue;
      added += unloaded[load].scaled(excess);
      worst_share = std::max(worst_share, excess / largest[load]);
    }
  }
  result.load_bound = std::min(added, result.total.scaled(worst_share));
}

}  // namespace astra
