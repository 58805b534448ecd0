#pragma once

#include <array>
#include <optional>
#include <vector>

#include "workload/text/text_workload.h"

namespace astra {

/// How a job is spread over its GPUs. TP is fastest, then DP, then PP; EP divides DP.
struct Degrees {
  int gpus = 1;
  int tp = 1;
  int pp = 1;
  int dp = 1;
  int ep = 1;
};

/// The communicator of every collective in a text workload.
class Grouping {
 public:
  /// Throws an InputError if the degrees do not divide `gpus`.
  Grouping(const TextWorkload& workload, int gpus, int gpus_per_node, Notes& notes);

  const Degrees& degrees() const { return degrees_; }
  /// Only those that are used.
  const std::vector<Communicator>& communicators() const { return communicators_; }
  /// Nothing where that pass of the row runs no collective.
  std::optional<int> communicator(const Label& label) const { return by_label_[label.index()]; }

 private:
  std::optional<Communicator> span_of(const TextWorkload& workload, const Label& label) const;

  Degrees degrees_;
  int gpus_per_server_;
  std::vector<Communicator> communicators_;
  std::vector<std::optional<int>> by_label_;
};

}  // namespace astra
