#include "astra/tools/topo/reports.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "astra/report/sections/fabric.h"
#include "astra/report/text/text_output.h"

namespace astra {

std::string fabric_table(const Topology& topology, const FabricFigures& figures) {
  const auto terabits = [](Rate rate) {
    return fmt::format("{:g} Tb/s", in_gigabits_per_second(rate) / 1e3);
  };
  std::string text = fmt::format(
      "Cluster    {}\nTransport  {}\nDevices    {} GPUs, {} NVSwitches, {} switches, {} links\n"
      "Bisection  {}\nDiameter   {} links\n",
      cluster_line(topology), transport_line(topology), topology.shape.gpus, figures.nvswitches,
      figures.switches, figures.links, terabits(figures.bisection), figures.diameter);
  constexpr std::string_view kLine = "{:<6}{:>9}{:>16}{:>16}{:>10}\n";
  if (!figures.tiers.empty())
    text += "\n" + fmt::format(kLine, "Tier", "switches", "down", "up", "ratio");
  for (const TierFigures& tier : figures.tiers) {
    const bool is_top = tier.up.is_zero();
    text += fmt::format(kLine, &tier - figures.tiers.data() + 1, tier.switches, terabits(tier.down),
                        is_top ? "-" : terabits(tier.up),
                        is_top ? "-" : fmt::format("{:.3g}:1", tier.down / tier.up));
  }
  return text;
}

std::string fabric_json(const Topology& topology, const FabricFigures& figures) {
  nlohmann::ordered_json json{{"schema", 1}};
  json.update(topology_json(topology));
  json.update({{"tiers", figures.tiers.size()},
               {"nvswitches", figures.nvswitches},
               {"switches", figures.switches},
               {"links", figures.links},
               {"bisection_gbps", in_gigabits_per_second(figures.bisection)},
               {"diameter", figures.diameter},
               {"by_tier", nlohmann::ordered_json::array()}});
  for (const TierFigures& tier : figures.tiers) {
    json["by_tier"].push_back({{"switches", tier.switches},
                               {"down_gbps", in_gigabits_per_second(tier.down)},
                               {"up_gbps", in_gigabits_per_second(tier.up)}});
  }
  return json_text(json);
}

}  // namespace astra
