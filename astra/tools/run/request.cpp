#include "astra/tools/run/request.h"

#include <fmt/core.h>

#include <algorithm>

#include "astra/presets/presets.h"
#include "system/input/text/quantity.h"

namespace astra {

std::vector<int> read_ranks(std::string_view list, std::string_view what) {
  constexpr std::size_t kMostRanks = 4096;
  std::vector<int> ranks;
  for (const int rank : parse_ranges(list, kMostGpus, what)) {
    if (std::ranges::count(ranks, rank) == 0) ranks.push_back(rank);
    if (ranks.size() > kMostRanks) {
      throw InputError(fmt::format("{} takes at most {} ranks; choose fewer", what, kMostRanks));
    }
  }
  return ranks;
}

Rate read_simai_rate(std::string_view text, std::string_view what) {
  // SimAI's users write one dash.
  return parse_rate_in(gigabytes_per_second(1), text, what.substr(1));
}

Watch InsightFields::watch() const {
  if (ranks.given() && !trace && !tables) {
    throw InputError("--ranks chooses what --trace and --tables show; add one of them");
  }
  return {ranks.value(), explain || trace || tables};
}

Topology SimaiFields::cluster(int gpus) const {
  const GpuSpec spec = find_gpu(gpu.value());
  Servers servers{.gpus = gpus,
                  .gpus_per_node = gpus_per_node.get().value_or(spec.gpus_per_node),
                  .nvlink = {nvlink.get().value_or(spec.nvlink), kNvlinkLatency},
                  .nic = {nic.get().value_or(spec.nic), kNicLatency}};
  // To SimAI a server is an NVLink domain.
  servers.gpus_per_domain =
      domain_in_racks(gpus, servers.gpus_per_node, gpus_per_node.given() ? 0 : spec.gpus_per_rack);
  // NICs that cannot be dealt out evenly are pooled, and each GPU gets its part of their rate.
  const int nics = nics_per_node.get().value_or(servers.gpus_per_node);
  if (servers.gpus_per_node % nics == 0) {
    servers.gpus_per_nic = servers.gpus_per_node / nics;
  } else {
    servers.nic.rate = servers.nic.rate * nics / servers.gpus_per_node;
  }
  Topology topology =
      Topology::of("rail-optimized", spec, design_clos({servers, {.rail_leaves = true}}));
  topology.transport.routing = Routing::kSpray;
  return topology;
}

Form RunRequest::form() {
  return {{{"Job", job},
           {"Model", job.model},
           {"Plan", job.plan},
           {"Network", network},
           {"Packet level", network.packet},
           {"Faults and neighbours", {disturbances(), neighbours.jobs}},
           {GoodputFields::kTitle, goodput.all()},
           {"Looking into the run", insight},
           {"Output", output},
           {"SimAI's flags, with one dash or two", {simai, job.overlap}}}};
}

}  // namespace astra
