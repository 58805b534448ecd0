#include <fmt/core.h>

#include "astra/api.h"
#include "tests/support.h"

namespace astra::test {
namespace {

TEST(Tuner, AFasterLinkNeverMakesACollectiveSlower) {
  Dice dice(1);
  for (int trial = 0; trial < 150; ++trial) {
    const std::string gpu = dice.among({"A100", "H100", "B200", "GB200", "MI300X"});
    const int gpus = dice.among({4, 8, 16, 32});
    const Collective collective =
        dice.among({Collective::kAllReduce, Collective::kAllGather, Collective::kReduceScatter,
                    Collective::kAllToAll, Collective::kBroadcast});
    const Bytes size(std::int64_t{1} << dice.between(14, 28));
    const std::string backend = dice.among({"analytical", "flow"});
    int nvlink = dice.between(30, 500);
    int nic = dice.between(25, 200);
    std::optional<Time> before;
    for (int step = 0; step < 6; ++step) {
      const std::string text = fmt::format(
          R"({{"fabric": "rail-optimized", "routing": "spray", "gpu": "{}", "gpus": {},
               "nvlink": {{"bandwidth": "{}GB/s", "domain": 8}}, "nic": {{"bandwidth": "{}Gbps"}}}})",
          gpu, gpus, nvlink, nic);
      Simulator cluster = Simulator::from_text(text);
      cluster.settings.backend = backend;
      const Time time = cluster.run(collective, size);
      // Each term of the sum is rounded to a picosecond.
      EXPECT_LE(time, before.value_or(time) + Time(2)) << text << ", " << size.count() << " B";
      before = time;
      (dice.among({true, false}) ? nvlink : nic) *= 2;
    }
  }
}

}  // namespace
}  // namespace astra::test
