#include <fmt/core.h>

#include "network/formats/formats.h"
#include "network/routing/fabric_figures.h"
#include "network/routing/make_router.h"
#include "tests/support.h"

namespace astra::test {
namespace {

FabricFigures figures_of(const Topology& cluster) {
  Notes notes;
  return describe(cluster, notes);
}

Topology generated(const std::string& keys) { return topology(R"({"gpu": "H100", )" + keys + "}"); }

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

TEST(Routing, ArithmeticRoutesMatchThoseOnTheGraph) {
  for (const char* keys : {R"("fabric": "rail-optimized", "radix": 16, "oversubscription": 2)",
                           R"("fabric": "rail-only", "radix": 8, "oversubscription": 4)",
                           R"("fabric": "dcn+", "radix": 16, "oversubscription": 3)",
                           R"("fabric": "hpn", "nic": {"per_node": 2})"}) {
    const Topology cluster = generated(fmt::format(R"("gpus": 128, "routing": "spray", {})", keys));
    Topology listed = Topology::of("links", cluster.gpu, *cluster.graph());
    listed.transport = cluster.transport;
    for (const Communicator& group :
         {Communicator{Cause::kEp, 1, 128}, Communicator{Cause::kDp, 8, 16}}) {
      for (const Collective collective : {Collective::kAllGather, Collective::kAllToAll}) {
        Notes notes;
        const auto time = [&](const Topology& on) {
          return time_collective(collective, mebibytes(64), group, 128, on,
                                 {.backend = "analytical"}, notes);
        };
        EXPECT_NEAR(time(cluster) / time(listed), 1, 1e-6) << keys;
      }
    }
  }
}

TEST(Routing, ALargeTorusNeedsNoTableOfAllPairs) {
  const Topology torus = generated(R"("fabric": "torus", "dimensions": [32, 32, 32])");
  const auto router = make_router(torus, Routing::kEcmp, 0);
  for (const auto& [to, length] :
       {std::pair{31, 1}, {3 + 32 * 30, 3 + 2}, {16 * (1 + 32 + 1024), 48}}) {
    Route route;
    router->add_route(0, to, 0, route);
    EXPECT_EQ(route.length, length);
  }
}

TEST(Formats, ConversionsReadBackToTheSameLinks) {
  for (const char* keys : {R"("fabric": "hpn", "gpus": 24, "nvlink": {"switches": 4})",
                           R"("fabric": "fat-tree", "gpus": 72, "oversubscription": 3)",
                           R"("fabric": "torus", "gpus": 12)"}) {
    const Topology cluster = generated(keys);
    Notes notes;
    for (const std::string& text : {to_topology_json(cluster), to_simai_topology(cluster, notes)}) {
      const Topology again = topology(text);
      EXPECT_EQ(again.graph()->links, cluster.graph()->links);
      EXPECT_EQ(again.shape.gpus_per_domain, cluster.shape.gpus_per_domain);
    }
  }
}

TEST(Formats, SwitchesMayHaveAnyIds) {
  const Topology cluster =
      topology("A title\r\n3;1;2\r\n0\r\n\r\n1,0,100Gbps,1us,0\r\n2\t0\t100Gbps\t1us\t0\r\n");
  EXPECT_EQ(cluster.shape.gpus, 2);
  EXPECT_EQ(cluster.graph()->links[1], (Link{1, 2, {gigabits_per_second(100), microseconds(1)}}));
}

TEST(Formats, AstraSimsFirstDimensionIsAServer) {
  const Topology cluster = topology(
      "topology: [Switch, Ring]\nnpus_count: [4, 3]\nbandwidth: [200, 25]\nlatency: [1, 2]\n");
  EXPECT_EQ(cluster.shape.gpus, 12);
  EXPECT_EQ(cluster.shape.gpus_per_domain, 4);
  EXPECT_EQ(cluster.shape.nvlink, gigabytes_per_second(200));
  EXPECT_EQ(cluster.shape.nic, gigabytes_per_second(2 * 25));
}

TEST(Formats, FaultsAreNamedWithTheirLine) {
  for (const auto& fault : std::vector<std::pair<std::string, std::string>>{
           {"{\"fabric\": \"fat-tree\",\n\"gpu\": \"H100\", \"gpus\": 8,\n\"oversubscripton\": 2}",
            "topo:3: unknown key 'oversubscripton'; did you mean 'oversubscription'?"},
           {R"({"fabrik": "fat-tree"})", "did you mean 'fabric'?"},
           {R"({"fabric": "hpn", "gpu": "H100", "gpus": 8, "nic": {"bandwith": "1G"}})",
            "did you mean 'bandwidth'?"},
           {R"({"fabric": "hpn", "gpu": "H1000", "gpus": 8})", "topo:1: unknown GPU"},
           {R"({"schema": 2})", "upgrade"},
           {"3 1 2\n2\n0 2 100Gbps 1us 0\n1 9 100Gbps 1us 0\n", "topo:4: a node's id"},
           {"3 1 2\n2\n0 2 100Gbps\n", "topo:3: this link is cut short"},
           {"npus_count: [2]\ntopology: [Mesh]\nbandwidth: [1]\nlatency: [1]",
            "topo:2: unknown topology"},
           {"hello\nworld\n", "no topology that simai knows"},
       }) {
    EXPECT_THAT(refusal([&] { topology(fault.first); }), HasSubstr(fault.second));
  }
}

}  // namespace
}  // namespace astra::test
