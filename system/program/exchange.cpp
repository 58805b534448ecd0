#include "system/program/exchange.h"

#include <algorithm>
#include <cmath>

namespace astra {
namespace {

/// The chance that `draws` different things out of `all` hold none of `marked`.
double chance_to_miss(double all, double marked, int draws) {
  double chance = 1;
  for (int drawn = 0; drawn < draws && chance > 0; ++drawn) {
    chance *= std::max(0.0, 1 - marked / (all - drawn));
  }
  return chance;
}

/// A group is chosen for its best scores, so each chosen group is taken to supply one expert. The
/// token's others fall evenly on the rest of those groups.
double balanced_reach(const TokenChoice& choice, double share) {
  const double held = share * choice.experts;
  if (choice.top_groups >= choice.groups) {
    return 1 - chance_to_miss(choice.experts, held, choice.top_k);
  }
  const int chosen = std::min(choice.top_groups, choice.top_k);
  const double group = static_cast<double>(choice.experts) / choice.groups;
  if (held >= group) return 1 - chance_to_miss(choice.groups, held / group, chosen);
  const double missed =
      (1 - held / group) * chance_to_miss(chosen * (group - 1), held, choice.top_k - chosen);
  return (1 - missed) * chosen / choice.groups;
}

}  // namespace

/// A token meets the holder in at most m experts. Those are taken as m independent trials, whose
/// chance grows with the load: exact where m is 1, and concave, so that skew adds no copies.
double TokenChoice::reach(double share, double load) const {
  const double balanced = balanced_reach(*this, share);
  if (load == 1) return balanced;
  const double trials = std::clamp<double>(share * experts, 1, top_k);
  const double each = 1 - std::pow(1 - balanced, 1 / trials);
  return 1 - std::pow(std::max(0.0, 1 - load * each), trials);
}

std::strong_ordering SharedExchange::compare_with(const SharedExchange& other) const {
  if (!to_ || !other.to_) return static_cast<bool>(to_) <=> static_cast<bool>(other.to_);
  const std::partial_ordering order = *to_ <=> *other.to_;
  if (std::is_lt(order)) return std::strong_ordering::less;
  return std::is_gt(order) ? std::strong_ordering::greater : std::strong_ordering::equal;
}

int exchange_entry(Program& program, const std::shared_ptr<const Exchange>& exchange) {
  if (!exchange) return kNoEntry;
  auto& all = program.exchanges;
  auto entry = std::ranges::find_if(all, [&](const auto& known) { return *known == *exchange; });
  if (entry == all.end()) entry = all.insert(entry, exchange);
  return static_cast<int>(entry - all.begin());
}

}  // namespace astra
