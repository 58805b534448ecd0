#pragma once

#include <map>
#include <optional>
#include <utility>

#include "astra/run/goodput/goodput.h"

namespace astra {

/// The outlooks of a sweep's plans, which are too many to simulate one by one. An outlook is absent
/// where the run cannot finish.
class PlanOutlooks {
 public:
  explicit PlanOutlooks(GoodputOptions request);

  std::optional<Outlook> simulate(const TimedJob& job) const;

  /// Simulates the first plan on each topology with each checkpoint time. Later ones take its
  /// goodput, and its days in proportion to their iteration time.
  std::optional<Outlook> estimate(const TimedJob& job);

 private:
  struct Simulated {
    Seconds iteration;
    std::optional<Outlook> outlook;
  };

  GoodputOptions request_;
  std::map<std::pair<const Topology*, double>, Simulated> simulated_;
};

}  // namespace astra
