#include <fmt/core.h>

#include "network/routing/make_router.h"
#include "tests/network/generated.h"
#include "tests/support.h"

namespace astra::test {
namespace {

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

}  // namespace
}  // namespace astra::test
