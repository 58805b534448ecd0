// Uneven and relayed all-to-alls, on every backend.

#include "system/program/exchange.h"

#include <numeric>

#include "astra/run/backends.h"
#include "astra/run/links.h"
#include "tests/support.h"

namespace astra::test {
namespace {

class Exchanges : public testing::TestWithParam<std::string> {
 protected:
  static constexpr Bytes kSize = mebibytes(8);
  static constexpr double kOverNic = kSize.real() / kNicBytesPerMicrosecond;
  static constexpr std::array kDirections{Exchange::Direction::kDispatch,
                                          Exchange::Direction::kCombine};

  struct Carried {
    double microseconds;
    double bytes;  ///< Summed over the GPUs' own links.
  };

  void SetUp() override {
    if (GetParam() == "ns3" && !ns3_available()) GTEST_SKIP() << "built without ns-3";
  }

  /// On `gpus` in servers of two.
  static Carried carry(const Exchange& exchange, int gpus = 8, Bytes size = kSize) {
    const Topology cluster =
        plain_cluster("rail-optimized", gpus, R"(, "gpus_per_node": 2, "routing": "spray")");
    Program program{
        .ranks_per_stage = gpus, .communicators = {{Cause::kEp, 1, gpus}}, .layers = {"moe"}};
    Communicate op{Collective::kAllToAll, size, 0};
    op.exchange = exchange_entry(program, std::make_shared<const Exchange>(exchange));
    program.stages = {program.add({op})};
    Settings settings = ideal(GetParam());
    settings.watch.emplace();
    Notes notes;
    const Result result = simulate(program, cluster, settings, notes);
    double bytes = 0;
    const LinkUsage usage = link_usage_of(result, cluster, settings);
    for (const UsedLink& link : usage.links()) {
      if (link.from >= 0 && link.from < gpus) bytes += link.bytes.total();
    }
    return {in_microseconds(result.total), bytes};
  }

  static void expect_time(const Exchange& exchange, double microseconds) {
    const bool is_fluid = GetParam() == "analytical" || GetParam() == "flow";
    EXPECT_NEAR(carry(exchange).microseconds / microseconds, 1, is_fluid ? 1e-6 : 0.1);
  }

  static Exchange relayed(Exchange exchange, const TokenChoice& choice) {
    exchange.kernels.emplace().name = "relayed";
    exchange.choice = choice;
    return exchange;
  }
};

TEST_P(Exchanges, TheHotRanksNicSetsThePace) {
  // Six ranks of other servers each have 4 of their 8 slices for it.
  std::vector<double> loads(8, 4.0 / 7);
  loads[3] = 4;
  for (const auto direction : kDirections) {
    const bool combines = direction == Exchange::Direction::kCombine;
    // On the way back, PXN spreads them over both NICs of its server, with its neighbour's.
    const double slices = combines ? 3 * (4 + 4.0 / 7) : 6 * 4;
    expect_time({direction, loads}, slices / 8 * kOverNic);
  }
}

TEST_P(Exchanges, ARelayedTokenCrossesOnceToAServer) {
  for (const auto direction : kDirections) {
    // A token that visits all 8 experts goes to 3 other servers, in place of 6 other ranks.
    expect_time(relayed({direction}, {8, 8}), 3.0 / 8 * kOverNic);
    // One that is limited to 2 of the 4 goes to 2 x 3/4 others, in place of 4 x 6/8.
    expect_time(relayed({direction}, {8, 4, 4, 2}), 1.5 / 4 * kOverNic);
  }
}

TEST_P(Exchanges, SkewMovesTokensAndAddsNone) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    Dice dice(seed);
    const int gpus = dice.among({2, 4, 8});
    const Exchange balanced{kDirections[seed % 2]};
    Exchange skewed = balanced;
    for (int i = 0; i < gpus; ++i) skewed.loads.push_back(i == 1 ? 9 : dice.among({0, 0, 1, 5}));
    const double mean = std::accumulate(skewed.loads.begin(), skewed.loads.end(), 0.0) / gpus;
    for (double& load : skewed.loads) load /= mean;
    const auto carried = [&](const Exchange& exchange) {
      return carry(exchange, gpus, mebibytes(1));
    };

    const Carried even = carried(balanced);
    const Carried uneven = carried(skewed);
    EXPECT_GT(even.bytes, 0);
    EXPECT_NEAR(uneven.bytes / even.bytes, 1, 1e-9) << "seed " << seed;
    EXPECT_GT(uneven.microseconds, even.microseconds) << "seed " << seed;
    // A hot rank more often has two of a token's experts, which then share a copy.
    const TokenChoice choice{64, 4, 4, dice.among({2, 4})};
    EXPECT_LE(carried(relayed(skewed, choice)).bytes, carried(relayed(balanced, choice)).bytes)
        << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Backends, Exchanges,
                         testing::Values("analytical", "flow", "packet", "ns3"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace astra::test
