#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "workload/training/training.h"

namespace astra {

/// The texts that are packed end to end into each sequence. Attention stays within each.
struct DocumentLengths {
  std::string name;         ///< As the user gave it.
  std::vector<int> tokens;  ///< Equally likely lengths.
  std::uint64_t seed = 0;
};

/// Work for each token of a text of this many.
using LengthCost = std::function<double(double length)>;

/// Its mean over the tokens of the plan's global batch.
double mean_over_documents(const TrainingPlan& plan, const LengthCost& cost);

struct DocumentLoad {
  double mean;
  /// Factors on it for the ranks of a stage. Absent if all are 1.
  std::shared_ptr<const std::vector<double>> by_rank;
};

/// Every micro-batch of a replica runs the same operations, so its factor is the one under which
/// equal micro-batches take as long as its unequal ones.
DocumentLoad document_load(const Training& training, const LengthCost& cost);

/// The time of a 1F1B pipeline's longest path, over that of as many micro-batches of cost 1. A
/// micro-batch holds back the one k behind it while it crosses the last k stages and returns.
double pipeline_pace(const std::vector<double>& costs, int stages);

}  // namespace astra
