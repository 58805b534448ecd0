#include "network/routing/fabric_figures.h"
#include "tests/network/generated.h"
#include "tests/support.h"

namespace astra::test {
namespace {

FabricFigures figures_of(const Topology& cluster) {
  Notes notes;
  return describe(cluster, notes);
}

TEST(Generators, HaveTheTiersBisectionAndDiameterOfTheirKind) {
  struct Case {
    const char* keys;
    std::size_t tiers;
    int nics_across;
    int diameter;
  };
  for (const auto& [keys, tiers, nics_across, diameter] : {
           Case{R"("fabric": "fat-tree", "gpus": 32)", 1, 16, 2},
           Case{R"("fabric": "fat-tree", "gpus": 256)", 2, 128, 4},
           Case{R"("fabric": "fat-tree", "gpus": 256, "oversubscription": 4)", 2, 32, 4},
           Case{R"("fabric": "fat-tree", "gpus": 256, "radix": 16)", 3, 128, 6},
           Case{R"("fabric": "rail-optimized", "gpus": 128)", 2, 64, 4},
           Case{R"("fabric": "rail-only", "gpus": 128)", 1, 64, 4},  // Two links are the relay's.
           Case{R"("fabric": "hpn", "gpus": 128)", 2, 64, 4},
           Case{R"("fabric": "dcn+", "gpus": 128)", 2, 64, 4},
           Case{R"("fabric": "nvl72", "gpus": 144)", 2, 72, 4},
           Case{R"("fabric": "torus", "dimensions": [4, 6])", 0, 2 * 4, 2 + 3},
           // Two groups of 16 routers with 8 global links each, router to router.
           Case{R"("fabric": "dragonfly", "gpus": 256)", 1, 128, 4},
       }) {
    SCOPED_TRACE(keys);
    const FabricFigures figures = figures_of(generated(keys));
    EXPECT_EQ(figures.tiers.size(), tiers);
    EXPECT_EQ(figures.bisection, gigabits_per_second(400) * nics_across);
    EXPECT_EQ(figures.diameter, diameter);
  }
}

TEST(Generators, DoubleTheRadixUntilThreeTiersSuffice) {
  // Three tiers of radix r hold r^3 / 4 GPUs.
  EXPECT_EQ(generated(R"("fabric": "fat-tree", "gpus": 65536)").clos->radix, 64);
  EXPECT_EQ(generated(R"("fabric": "fat-tree", "gpus": 65544)").clos->radix, 128);
  EXPECT_THAT(refusal([] { generated(R"("fabric": "fat-tree", "gpus": 2048, "radix": 16)"); }),
              HasSubstr("raise \"radix\""));
}

TEST(Generators, UseNoMorePortsThanTheRadix) {
  for (const char* fabric : {"fat-tree", "rail-optimized", "rail-only", "hpn", "dcn+"}) {
    for (const int gpus : {8, 72, 200, 1000, 4096}) {
      const Topology cluster = plain_cluster(fabric, gpus, R"(, "radix": 32)");
      const auto graph = cluster.graph();
      std::vector<int> ports(graph->size());
      for (const Link& link : graph->links) {
        ++ports[link.a];
        ++ports[link.b];
      }
      EXPECT_LE(std::ranges::max(ports), 32) << fabric << gpus;
    }
  }
}

}  // namespace
}  // namespace astra::test
