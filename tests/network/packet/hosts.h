#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "astra/run/traffic.h"
#include "tests/support.h"

namespace astra::test {

/// Single GPUs with NICs of 100 Gb/s, 32 to a leaf. `keys` go in the "packet" object.
inline Topology hosts(const std::string& keys, const std::string& fabric_keys = "") {
  return topology(
      fmt::format(R"({{"fabric": "fat-tree", "gpu": "H100", "gpus": 64, "gpus_per_node": 1,
                                  "nic": {{"bandwidth": "100Gbps"}}, "packet": {{{}}} {}}})",
                  keys, fabric_keys));
}

/// How long `size` occupies one of those NICs.
inline Time on_the_wire(Bytes size) {
  return size.scaled((4096 + 62) / 4096.0) / gigabits_per_second(100);
}

inline NetworkLog send(const std::vector<Flow>& flows, const Topology& cluster,
                       Settings settings = {.exact = true}) {
  settings.backend = "packet";
  settings.profile = "ideal";
  Notes notes;
  return run_flows(flows, cluster, settings, notes);
}

inline PacketCounters counters(const NetworkLog& log) {
  return log.packets.value_or(PacketCounters());
}

inline Time last_finish(const NetworkLog& log) {
  return std::ranges::max(log.flows, {}, &FlowResult::finish).finish;
}

/// The mean of one field of a port's samples, from `begin` up to `end`.
inline double mean_at(const NetworkLog& log, const std::function<bool(const PortSeries&)>& is_port,
                      Time begin, Time end, Bytes PortSample::*field) {
  double sum = 0;
  for (const PortSample& sample : std::ranges::find_if(log.series, is_port)->samples) {
    const Time time = log.series_interval * sample.interval;
    if (time >= begin && time < end) sum += (sample.*field).real();
  }
  return sum / ((end - begin) / log.series_interval);
}

inline constexpr Recording kSeries{.series_interval = microseconds(20)};

}  // namespace astra::test
