#include "workload/training/experts/routing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "system/core/hash.h"
#include "workload/training/experts/dispatcher.h"

namespace astra {
namespace {

using Loads = std::vector<double>;

double mean_load(const Loads& loads) {
  return std::accumulate(loads.begin(), loads.end(), 0.0) / static_cast<double>(loads.size());
}

/// Scales to a mean of 1, in which none passes `most`: the others take what those would have got.
void level(Loads& loads, double most) {
  Loads sorted = loads;
  std::ranges::sort(sorted, std::greater());
  auto left = static_cast<double>(loads.size());
  double sum = left * mean_load(loads);
  for (const double load : sorted) {
    if (load * left <= most * sum) break;
    left -= most;
    sum -= load;
  }
  for (double& load : loads) load = std::min(most, load * left / sum);
}

/// By Box and Muller's transform.
double normal_of(std::uint64_t hash) {
  return std::sqrt(-2 * std::log(1 - to_fraction(hash))) *
         std::cos(2 * std::numbers::pi * to_fraction(scramble(hash)));
}

/// For each layer, its ranks' loads after any dropping.
std::vector<Loads> rank_loads(const std::vector<Loads>& layers, int ep, double capacity) {
  std::vector<Loads> all;
  for (const Loads& layer : layers) {
    const std::size_t held = layer.size() / ep;
    Loads& ranks = all.emplace_back(ep);
    for (std::size_t expert = 0; expert < held * ep; ++expert) {
      ranks[expert / held] += std::min(layer[expert], capacity) / static_cast<double>(held);
    }
  }
  return all;
}

/// The highest mean load of any rank over a stage's share of the layers.
double fullest_over_stages(const std::vector<Loads>& layers, int stages) {
  const std::size_t span = std::max<std::size_t>(1, layers.size() / stages);
  double fullest = 0;
  for (std::size_t first = 0; first + span <= layers.size(); first += span) {
    for (std::size_t rank = 0; rank < layers[first].size(); ++rank) {
      double sum = 0;
      for (std::size_t layer = first; layer < first + span; ++layer) sum += layers[layer][rank];
      fullest = std::max(fullest, sum / static_cast<double>(span));
    }
  }
  return fullest;
}

Loads pooled_by_order(std::vector<Loads> layers) {
  const Loads most_uneven = *std::ranges::max_element(
      layers, {}, [](const Loads& ranks) { return std::ranges::max(ranks); });
  const int ep = static_cast<int>(most_uneven.size());
  Loads by_order(ep);
  for (Loads& ranks : layers) {
    std::ranges::sort(ranks);
    for (int i = 0; i < ep; ++i) by_order[i] += ranks[i] / static_cast<double>(layers.size());
  }
  std::vector<int> order(ep);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int rank) { return most_uneven[rank]; });
  Loads ranks(ep);
  for (int i = 0; i < ep; ++i) ranks[order[i]] = by_order[i];
  return ranks;
}

Loads with_one_hot_rank(double skew, int ep, double capacity) {
  if (skew <= 1) return {std::min(1.0, capacity)};
  Loads ranks(ep, std::min((ep - skew) / (ep - 1), capacity));
  ranks[0] = std::min(skew, capacity);
  return ranks;
}

}  // namespace

ExpertRouting drawn_routing(const Model& model, double spread, std::uint64_t seed) {
  if (!model.experts || spread == 0) return {};
  const Experts& experts = *model.experts;
  const double sigma = std::sqrt(std::log1p(spread * spread));
  ExpertRouting routing{.origin =
                            fmt::format("drawn with a spread of {} by seed {}", spread, seed)};
  for (int layer = 0; layer < model.layers; ++layer) {
    if (!model.has_experts(layer)) continue;
    Loads& loads = routing.layers.emplace_back(experts.count);
    for (int expert = 0; expert < experts.count; ++expert) {
      loads[expert] = std::exp(sigma * normal_of(hash_of(seed, layer, expert)));
    }
    level(loads, most_skew(experts, experts.count));
  }
  return routing;
}

std::shared_ptr<const ExpertRouting> usual_routing(const Model& model, bool balanced, bool drops) {
  ExpertRouting routing = drawn_routing(model, balanced ? 0 : kUsualSpread, /*seed=*/0);
  if (drops) routing.capacity = 1;
  routing.padded = drops;
  return std::make_shared<const ExpertRouting>(std::move(routing));
}

double ExpertLoads::busiest() const { return ranks.empty() ? 1 : std::ranges::max(ranks); }

ExpertLoads expert_loads(const Experts& experts, const TrainingPlan& plan) {
  const ExpertRouting balanced;
  const ExpertRouting& routing = plan.routing ? *plan.routing : balanced;
  if (routing.padded && routing.capacity && traits_of(plan.dispatcher).can_pad) {
    // No expert's buffer is longer than all the tokens.
    return {.mean = std::min(*routing.capacity, most_skew(experts, experts.count)), .fixed = true};
  }
  for (const Loads& layer : routing.layers) {
    if (std::ssize(layer) == experts.count) continue;
    throw InputError(
        fmt::format("the routing is of {} experts, but the model has {}; make it for this model",
                    layer.size(), experts.count));
  }
  const double capacity = routing.capacity.value_or(INFINITY);
  const double skew = std::min(plan.expert_skew, most_skew(experts, plan.ep));
  std::vector<Loads> layers = routing.layers.empty()
                                  ? std::vector<Loads>{with_one_hot_rank(skew, plan.ep, capacity)}
                                  : rank_loads(routing.layers, plan.ep, capacity);
  const double fullest = fullest_over_stages(layers, plan.pp);
  Loads ranks = pooled_by_order(std::move(layers));
  const double mean = routing.capacity ? mean_load(ranks) : 1;
  if (std::ranges::min(ranks) == std::ranges::max(ranks)) return {.mean = mean};
  for (double& load : ranks) load /= mean;
  return {.ranks = std::move(ranks), .mean = mean, .fullest = fullest / mean};
}

double most_skew(const Experts& experts, int ep) {
  return std::min<double>(ep, static_cast<double>(experts.count) / experts.top_k);
}

std::string routing_text(const TrainingPlan& plan) {
  const ExpertRouting* routing = plan.routing.get();
  std::string text = plan.expert_skew > 1 ? "skewed to one rank" : "balanced";
  if (routing == nullptr) return text;
  if (!routing->layers.empty()) text = routing->origin;
  if (!routing->capacity) return text;
  const bool pads = routing->padded && traits_of(plan.dispatcher).can_pad;
  return fmt::format("{}, {} a capacity of {}", text, pads ? "dropped and padded to" : "dropped at",
                     *routing->capacity);
}

}  // namespace astra
