#include <fmt/format.h>

#include <cmath>

#include "network/formats/formats.h"
#include "network/topology/dimensions.h"
#include "network/topology/dragonfly.h"
#include "system/input/json/json_input.h"

namespace astra {
namespace {

std::vector<std::string_view> with_common_keys(std::vector<std::string_view> own) {
  own.insert(own.begin(),
             {"schema", "fabric", "gpu", "gpus", "gpus_per_node", "routing", "queue_pairs",
              "payload_bytes", "header_bytes", "in_network_reduction", "packet"});
  return own;
}

/// What every fabric's reader starts from.
struct FabricSpec {
  const JsonValue& root;
  std::string fabric;
  GpuSpec gpu;

  int integer(std::string_view key, int least, int most, int otherwise) const {
    const auto value = root.find(key);
    return value ? value->integer(least, most) : otherwise;
  }

  /// Refuses keys other than those that all fabrics have, and `own`.
  void allow_keys(std::vector<std::string_view> own) const {
    root.allow_keys(with_common_keys(std::move(own)));
  }

  /// Gives a generator's complaint a place in the file.
  template <class Generator>
  Topology generate(const Generator& generator) const {
    try {
      return Topology::of(fabric, gpu, generator());
    } catch (const InputError& error) {
      root["fabric"].refuse(error.what());
    }
  }
};

Wire read_wire(const std::optional<JsonValue>& object, Wire wire) {
  if (!object) return wire;
  if (const auto value = object->find("bandwidth")) wire.rate = value->rate();
  if (const auto value = object->find("latency")) wire.latency = value->time();
  return wire;
}

void read_nvlink(const JsonValue& nvlink, Servers& servers) {
  nvlink.allow_keys({"bandwidth", "latency", "domain", "switches"});
  if (const auto value = nvlink.find("switches")) servers.nvswitches = value->integer(0, 64);
  if (const auto value = nvlink.find("domain")) {
    servers.gpus_per_domain = value->integer(1, kMostGpus);
  }
}

void read_nic(const JsonValue& nic, Servers& servers) {
  nic.allow_keys({"bandwidth", "latency", "per_node"});
  const auto value = nic.find("per_node");
  if (!value) return;
  const int nics = value->integer(1, servers.gpus_per_node);
  if (servers.gpus_per_node % nics != 0) {
    value->refuse(fmt::format("{} NICs cannot be shared evenly by a node's {} GPUs; use a divisor",
                              nics, servers.gpus_per_node));
  }
  servers.gpus_per_nic = servers.gpus_per_node / nics;
}

/// A domain of 0 stands for the GPU's own: a node, or a rack.
Servers read_servers(const FabricSpec& spec, int gpus_per_node, int gpus_per_domain) {
  const JsonValue& root = spec.root;
  Servers servers{.gpus = root["gpus"].integer(1, kMostGpus),
                  .gpus_per_node = spec.integer("gpus_per_node", 1, 4096, gpus_per_node)};
  servers.gpus_per_domain =
      gpus_per_domain > 0
          ? gpus_per_domain
          : domain_in_racks(servers.gpus, servers.gpus_per_node, spec.gpu.gpus_per_rack);
  if (const auto nvlink = root.find("nvlink")) read_nvlink(*nvlink, servers);
  if (const auto nic = root.find("nic")) read_nic(*nic, servers);
  servers.nvlink = read_wire(root.find("nvlink"), {spec.gpu.nvlink, kNvlinkLatency});
  servers.nic = read_wire(root.find("nic"), {spec.gpu.nic, kNicLatency});
  if (servers.gpus_per_domain % servers.gpus_per_node != 0) {
    root.find("nvlink").value_or(root).refuse(
        fmt::format("an NVLink domain of {} GPUs is not a whole number of nodes of {}; change "
                    "\"domain\" or \"gpus_per_node\"",
                    servers.gpus_per_domain, servers.gpus_per_node));
  }
  return servers;
}

Topology read_clos(const FabricSpec& spec, ClosStyle style, int gpus_per_node = 0,
                   int gpus_per_domain = 0) {
  spec.allow_keys({"nvlink", "nic", "oversubscription", "radix", "tiers", "dual_tor"});
  if (const auto dual = spec.root.find("dual_tor")) style.ports = dual->boolean() ? 2 : 1;
  const auto ratio = spec.root.find("oversubscription");
  const ClosRequest request{
      .servers = read_servers(spec, gpus_per_node > 0 ? gpus_per_node : spec.gpu.gpus_per_node,
                              gpus_per_domain),
      .style = style,
      .oversubscription = ratio ? ratio->number(1, 1024) : 1,
      .radix = spec.integer("radix", 2, 1 << 16, 0),
      .tiers = spec.integer("tiers", 1, 3, 0)};
  return spec.generate([&] { return design_clos(request); });
}

Topology read_dragonfly(const FabricSpec& spec) {
  spec.allow_keys({"nvlink", "nic", "nodes_per_router", "routers_per_group", "global_links"});
  const Servers servers = read_servers(spec, spec.gpu.gpus_per_node, 0);
  const Dragonfly balanced = balanced_dragonfly(servers);
  const Dragonfly dragonfly{spec.integer("nodes_per_router", 1, 1024, balanced.nodes_per_router),
                            spec.integer("routers_per_group", 1, 1024, balanced.routers_per_group),
                            spec.integer("global_links", 1, 1024, balanced.global_links)};
  return spec.generate([&] { return build_graph(servers, dragonfly); });
}

/// Up to three sides, as nearly equal as `gpus` allows.
std::vector<int> squarest_sides(int gpus) {
  std::vector<int> sides;
  for (int left = 3; left > 0; --left) {
    auto side = static_cast<int>(std::pow(gpus, 1.0 / left) + 1e-9);
    while (gpus % side != 0) --side;
    if (side > 1) sides.push_back(side);
    gpus /= side;
  }
  return sides;
}

Topology read_torus(const FabricSpec& spec) {
  spec.allow_keys({"nic", "dimensions"});
  const JsonValue& root = spec.root;
  if (const auto nic = root.find("nic")) nic->allow_keys({"bandwidth", "latency"});
  const Wire wire = read_wire(root.find("nic"), {spec.gpu.nic, kNicLatency});
  std::vector<int> sides;
  if (const auto given = root.find("dimensions")) {
    for (const JsonValue& side : given->items()) sides.push_back(side.integer(1, kMostGpus));
  } else {
    sides = squarest_sides(root["gpus"].integer(1, kMostGpus));
  }
  std::vector<Dimension> dimensions;
  dimensions.reserve(sides.size());
  for (const int side : sides) dimensions.push_back({Dimension::Kind::kRing, side, wire});
  const int gpus_per_node = spec.integer("gpus_per_node", 1, 4096, 1);
  Topology topology = spec.generate([&] { return build_grid(dimensions, gpus_per_node); });
  if (spec.integer("gpus", 1, kMostGpus, topology.shape.gpus) != topology.shape.gpus) {
    root["gpus"].refuse(fmt::format(
        "the dimensions hold {} GPUs; make \"gpus\" agree, or leave it out", topology.shape.gpus));
  }
  return topology;
}

Topology read_links(const FabricSpec& spec) {
  spec.allow_keys({"nvswitches", "nics", "switches", "gpus_forward", "links"});
  const JsonValue& root = spec.root;
  const std::vector<JsonValue> entries = root["links"].items();
  const int gpus = root["gpus"].integer(1, kMostGpus);
  const int nvswitches = spec.integer("nvswitches", 0, kMostGpus, 0);
  const int nics = spec.integer("nics", 0, kMostGpus, 0);
  const int switches = spec.integer("switches", 0, kMostGpus, 0);
  check_device_count(gpus + nvswitches + nics + switches, std::ssize(entries), root.location());
  Graph graph =
      Graph::of_gpus(gpus, spec.integer("gpus_per_node", 1, 4096, spec.gpu.gpus_per_node));
  graph.add(Device::kNvSwitch, nvswitches);
  graph.add(Device::kNic, nics);
  graph.add(Device::kSwitch, switches);
  if (const auto forward = root.find("gpus_forward")) graph.gpus_forward = forward->boolean();
  for (const JsonValue& entry : entries) {
    entry.allow_keys({"from", "to", "bandwidth", "latency", "error_rate"});
    const auto error_rate = entry.find("error_rate");
    const Link link{entry["from"].integer(0, graph.size() - 1),
                    entry["to"].integer(0, graph.size() - 1),
                    read_wire(entry, {entry["bandwidth"].rate(), kNicLatency}),
                    error_rate ? error_rate->number(0, 1) : 0};
    if (const std::string problem = link_problem(graph, link); !problem.empty())
      entry.refuse(problem);
    graph.links.push_back(link);
  }
  return Topology::of(spec.fabric, spec.gpu, std::move(graph));
}

using FabricReader = Topology (*)(const FabricSpec&);

constexpr std::string_view kRackFabric = "nvl72";
constexpr ClosStyle kRailOptimized{.rail_leaves = true};
constexpr ClosStyle kRailOnly{.rail_leaves = true, .rails_joined = false};
constexpr ClosStyle kHpn{.rail_leaves = true, .ports = 2, .planes_joined = false};
constexpr ClosStyle kDcnPlus{.ports = 2};

constexpr auto kFabrics = std::to_array<Named<FabricReader>>({
    {"rail-optimized", [](const FabricSpec& spec) { return read_clos(spec, kRailOptimized); }},
    {"rail-only", [](const FabricSpec& spec) { return read_clos(spec, kRailOnly); }},
    {"fat-tree", [](const FabricSpec& spec) { return read_clos(spec, {}); }},
    {"hpn", [](const FabricSpec& spec) { return read_clos(spec, kHpn); }},
    {"dcn+", [](const FabricSpec& spec) { return read_clos(spec, kDcnPlus); }},
    {kRackFabric, [](const FabricSpec& spec) { return read_clos(spec, kRailOptimized, 4, 72); }},
    {"torus", read_torus},
    {"dragonfly", read_dragonfly},
    {"links", read_links},
});

Transport read_transport(const FabricSpec& spec) {
  Transport transport;
  if (const auto routing = spec.root.find("routing")) {
    transport.routing = routing->choice(kRoutings);
  }
  const auto bytes = [&](std::string_view key, int least, Bytes otherwise) {
    return Bytes(spec.integer(key, least, 1 << 16, static_cast<int>(otherwise.count())));
  };
  transport.queue_pairs = spec.integer("queue_pairs", 1, 128, transport.queue_pairs);
  transport.payload = bytes("payload_bytes", 64, transport.payload);
  transport.header = bytes("header_bytes", 0, transport.header);
  return transport;
}

GpuSpec read_gpu(const JsonValue& name, const GpuCatalog& gpus) {
  const std::string text = name.text();
  try {
    return gpus.find(text);
  } catch (const InputError& error) {
    name.refuse(error.what());
  }
}

}  // namespace

std::vector<std::string_view> fabric_names() { return names_in(kFabrics); }

std::vector<std::string_view> topology_keys() {
  return with_common_keys({"nvlink", "nic", "oversubscription", "radix", "tiers", "dual_tor",
                           "dimensions", "nodes_per_router", "routers_per_group", "global_links",
                           "nvswitches", "nics", "switches", "gpus_forward", "links"});
}

Topology read_topology_json(const JsonValue& root, const GpuCatalog& gpus) {
  root.allow_schema(kTopologySchema);
  // A misspelt "fabric" or "gpu" is named as such, not as missing.
  root.allow_keys(topology_keys());
  const FabricReader reader = root["fabric"].choice(kFabrics);
  const FabricSpec spec{root, std::string(name_of(kFabrics, reader)), read_gpu(root["gpu"], gpus)};
  Topology topology = reader(spec);
  topology.transport = read_transport(spec);
  if (const auto packet = root.find("packet")) topology.roce = read_roce_json(*packet);
  if (const auto reduces = root.find("in_network_reduction")) {
    topology.shape.in_network_reduction = reduces->boolean();
  }
  return topology;
}

Topology read_topology_json(const JsonValue& root, const GpuCatalog& gpus, Notes& notes) {
  Topology topology = read_topology_json(root, gpus);
  const ClusterShape& shape = topology.shape;
  const auto nvlink = root.find("nvlink");
  const bool given =
      (nvlink && nvlink->find("domain")) || root.find("links") || topology.fabric == kRackFabric;
  if (!given && shape.gpus_per_domain > shape.gpus_per_node) {
    notes.assume(fmt::format(
        R"(the {} comes in racks of {}, so an NVLink domain has {} GPUs; "nvlink": {{"domain": N}} )"
        "gives another",
        topology.gpu.name, topology.gpu.gpus_per_rack, shape.gpus_per_domain));
  }
  return topology;
}

}  // namespace astra
