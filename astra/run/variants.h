#pragma once

#include <string>
#include <vector>

#include "astra/run/shared_cluster.h"

namespace astra {

/// One way of running the job that is being compared.
struct Variant {
  std::string name;
  UserJob job;
  Topology topology;
  Settings settings;                ///< With the first seed.
  std::vector<ClusterJob> sharers;  ///< If there are any, they run together in place of `job`.
};

/// One figure over a variant's seeds.
struct Spread {
  Time mean;
  Time least;
  Time most;
  Time deviation;  ///< The sample's standard deviation; 0 for one seed.
};

Spread spread_of(const std::vector<Time>& times);

struct VariantResult {
  int gpus = 0;
  std::vector<Ledger> seeds;  ///< The summary of each seed's run, which sums to its iteration.

  Spread total() const;
  Spread part(Cause cause) const;
};

/// Runs each variant with `seeds` consecutive seeds, or just once where no seed could matter. The
/// results do not depend on the number of `threads`, where 0 stands for all cores. A variant with
/// sharers gives a result for each of them, of its mean iteration.
std::vector<VariantResult> compare(const std::vector<Variant>& variants, int seeds, int threads,
                                   Notes& notes, const std::function<void(double)>& progress = {});

/// A variant for each of `compare`'s results: one with sharers is repeated for each as its job.
std::vector<Variant> job_by_job(const std::vector<Variant>& variants);

}  // namespace astra
