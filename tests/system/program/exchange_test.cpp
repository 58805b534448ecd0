#include "system/program/exchange.h"

#include <algorithm>
#include <functional>
#include <set>

#include "tests/support.h"

namespace astra::test {
namespace {

/// How many of `holders` a token reaches under a router that scores at random, and ranks a group
/// by the sum of its best top_k / top_groups scores, as DeepSeek-V3's does.
double holders_reached_by_trial(const TokenChoice& choice, int holders) {
  constexpr int kTokens = 600;
  Dice dice(1);
  const int size = choice.experts / choice.groups;
  double reached = 0;
  for (int token = 0; token < kTokens; ++token) {
    using Scored = std::vector<std::pair<int, int>>;
    std::vector<std::pair<int, Scored>> groups(choice.groups);
    for (int expert = 0; expert < choice.experts; ++expert) {
      groups[expert / size].second.emplace_back(dice.between(0, 1'000'000), expert);
    }
    for (auto& [score, experts] : groups) {
      std::ranges::sort(experts, std::greater());
      for (int i = 0; i < choice.top_k / choice.top_groups; ++i) score += experts[i].first;
    }
    std::ranges::sort(groups, std::greater());
    Scored allowed;
    for (int i = 0; i < choice.top_groups; ++i) {
      allowed.insert(allowed.end(), groups[i].second.begin(), groups[i].second.end());
    }
    std::ranges::sort(allowed, std::greater());
    std::set<int> hit;
    for (int i = 0; i < choice.top_k; ++i) hit.insert(allowed[i].second * holders / choice.experts);
    reached += static_cast<double>(hit.size());
  }
  return reached / kTokens;
}

TEST(TokenChoice, ReachIsThatOfARandomRouter) {
  for (const TokenChoice& choice : {TokenChoice{128, 8}, {128, 8, 8, 4}, {96, 6, 8, 3}}) {
    for (const int holders : {2, 8, 32}) {
      EXPECT_NEAR(holders * choice.reach(1.0 / holders) / holders_reached_by_trial(choice, holders),
                  1, 0.03)
          << holders << " holders, " << choice.top_groups << " groups";
    }
  }
}

TEST(TokenChoice, AHolderOfOneExpertGetsEveryCopy) {
  const TokenChoice choice{8, 2};
  for (const double load : {0.0, 0.5, 1.0, 4.0}) {
    EXPECT_NEAR(choice.reach(1.0 / 8, load), load * 2 / 8, 1e-12);
  }
}

TEST(Exchange, EqualOnesShareAnEntry) {
  const auto with = [](std::vector<double> loads) {
    return std::make_shared<const Exchange>(Exchange{.loads = std::move(loads)});
  };
  Program program;
  EXPECT_EQ(exchange_entry(program, nullptr), kNoEntry);
  EXPECT_EQ(exchange_entry(program, with({1.5, 0.5})), 0);
  EXPECT_EQ(exchange_entry(program, with({0.5, 1.5})), 1);
  EXPECT_EQ(exchange_entry(program, with({1.5, 0.5})), 0);
  EXPECT_EQ(SharedExchange(with({2, 0})), SharedExchange(with({2, 0})));
  EXPECT_NE(SharedExchange(with({2, 0})), SharedExchange());
}

}  // namespace
}  // namespace astra::test
