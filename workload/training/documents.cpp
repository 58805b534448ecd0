#include "workload/training/documents.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "system/core/hash.h"

namespace astra {
namespace {

/// A larger batch repeats its first sequences, and a sequence its first documents.
constexpr int kMostDrawnSequences = 4096;
constexpr int kMostDrawnDocuments = 256;
/// Factors are rounded to such steps, so that ranks fall into few classes.
constexpr double kLoadSteps = 32;

/// Documents follow each other without padding, and are cut where a sequence ends. It opens with
/// a whole one.
double packed_cost(const DocumentLengths& documents, int sequence, int index,
                   const LengthCost& cost) {
  double sum = 0;
  int filled = 0;
  for (int draw = 0; filled < sequence && draw < kMostDrawnDocuments; ++draw) {
    const std::size_t pick = hash_of(documents.seed, index, draw) % documents.tokens.size();
    const int length = std::min(documents.tokens[pick], sequence - filled);
    sum += length * cost(length);
    filled += length;
  }
  return sum / filled;
}

std::vector<double> sequence_costs(const TrainingPlan& plan, const LengthCost& cost) {
  if (!plan.documents) return {cost(plan.sequence)};
  std::vector<double> costs(std::min(plan.global_batch, kMostDrawnSequences));
  for (int index = 0; index < std::ssize(costs); ++index) {
    costs[index] = packed_cost(*plan.documents, plan.sequence, index, cost);
  }
  return costs;
}

double mean_cost(const std::vector<double>& costs) {
  return std::accumulate(costs.begin(), costs.end(), 0.0) / static_cast<double>(costs.size());
}

/// How many neighbouring replicas wait for each other in every layer: all of them where they
/// share weights or gradients there, and otherwise those that share experts.
int replicas_in_step(const Training& training) {
  const TrainingPlan& plan = training.plan;
  const int sharing = plan.sharding >= Sharding::kGradients
                          ? plan.shard_group.value_or(plan.cp * plan.dp()) / plan.cp
                          : 1;
  const int routing = training.model.experts ? plan.ep * plan.expert_tp() / (plan.tp * plan.cp) : 1;
  return std::gcd(std::max({sharing, routing, 1}), plan.dp());
}

}  // namespace

double mean_over_documents(const TrainingPlan& plan, const LengthCost& cost) {
  return mean_cost(sequence_costs(plan, cost));
}

double pipeline_pace(const std::vector<double>& costs, int stages) {
  const int count = static_cast<int>(costs.size());
  // The pipeline drains at the pace of its last micro-batch.
  std::vector<double> reached(count + stages);
  for (int to = 1; to < count + stages; ++to) {
    for (int from = std::max(0, to - stages); from < to; ++from) {
      reached[to] =
          std::max(reached[to], reached[from] + (to - from) * costs[std::min(from, count - 1)]);
    }
  }
  return reached.back() / (count + stages - 1);
}

DocumentLoad document_load(const Training& training, const LengthCost& cost) {
  const TrainingPlan& plan = training.plan;
  const std::vector<double> costs = sequence_costs(plan, cost);
  const double mean = mean_cost(costs);
  if (std::ranges::min(costs) == std::ranges::max(costs)) return {mean, nullptr};

  // Each step's sequences are dealt to the replicas in order.
  const auto batch_cost = [&](std::int64_t step, int replica) {
    const std::int64_t first = (step * plan.dp() + replica) * plan.micro_batch;
    double sum = 0;
    for (int i = 0; i < plan.micro_batch; ++i) sum += costs[(first + i) % std::ssize(costs)];
    return sum / plan.micro_batch / mean;
  };
  const int together = replicas_in_step(training);
  std::vector<double> paces;
  std::vector<double> slowest(std::min(plan.micro_batches(), kMostDrawnSequences));
  for (int first = 0; first < plan.dp(); first += together) {
    for (int step = 0; step < std::ssize(slowest); ++step) {
      slowest[step] = 0;
      for (int replica = first; replica < first + together; ++replica) {
        slowest[step] = std::max(slowest[step], batch_cost(step, replica));
      }
    }
    paces.push_back(pipeline_pace(slowest, plan.pp));
  }
  // Steps count down from the slowest, which sets the iteration's time and so stays exact.
  const double most = std::ranges::max(paces);
  std::vector<double> by_rank;
  for (const double pace : paces) {
    by_rank.insert(by_rank.end(), static_cast<std::size_t>(together) * plan.tp * plan.cp,
                   most * std::ceil(pace / most * kLoadSteps) / kLoadSteps);
  }
  return {mean, std::make_shared<const std::vector<double>>(std::move(by_rank))};
}

}  // namespace astra
