#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "network/packet/settings_input.h"
#include "network/topology/dimensions.h"
#include "network/topology/dragonfly.h"
#include "network/formats/formats.h"
#include "system/input/json_input.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

constexpr int kTopologySchema = 1;

std::vector<std::string_view> with_common_keys(std::vector<std::string_view> own) {
  own.insert(own.begin(),
             {"schema", "fabric", "gpu", "gpus", "gpus_per_node", "routing", "queue_pairs",
              "payload_bytes", "header_bytes", "in_network_reduction", "packet"});
  return own;
}

/// What every fabric's reader starts from.
struct Description {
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

/// A domain of 0 stands for one node.
Servers read_servers(const Description& description, int gpus_per_node, int gpus_per_domain) {
  const JsonValue& root = description.root;
  Servers servers{.gpus = root["gpus"].integer(1, kMostGpus),
                  .gpus_per_node = description.integer("gpus_per_node", 1, 4096, gpus_per_node)};
  servers.gpus_per_domain = gpus_per_domain > 0 ? gpus_per_domain : servers.gpus_per_node;
  if (const auto nvlink = root.find("nvlink")) read_nvlink(*nvlink, servers);
  if (const auto nic = root.find("nic")) read_nic(*nic, servers);
  servers.nvlink = read_wire(root.find("nvlink"), {description.gpu.nvlink, kNvlinkLatency});
  servers.nic = read_wire(root.find("nic"), {description.gpu.nic, kNicLatency});
  if (servers.gpus_per_domain % servers.gpus_per_node != 0) {
    root.find("nvlink").value_or(root).refuse(
        fmt::format("an NVLink domain of {} GPUs is not a whole number of nodes of {}; change "
                    "\"domain\" or \"gpus_per_node\"",
                    servers.gpus_per_domain, servers.gpus_per_node));
  }
  return servers;
}

Topology read_clos(const Description& description, ClosStyle style, int gpus_per_node = 0,
                   int gpus_per_domain = 0) {
  description.allow_keys({"nvlink", "nic", "oversubscription", "radix", "tiers", "dual_tor"});
  if (const auto dual = description.root.find("dual_tor")) style.ports = dual->boolean() ? 2 : 1;
  const auto ratio = description.root.find("oversubscription");
  const ClosRequest request{
      .servers = read_servers(description,
                              gpus_per_node > 0 ? gpus_per_node : description.gpu.gpus_per_node,
                              gpus_per_domain),
      .style = style,
      .oversubscription = ratio ? ratio->number(1, 1024) : 1,
      .radix = description.integer("radix", 2, 1 << 16, 0),
      .tiers = description.integer("tiers", 1, 3, 0)};
  return description.generate([&] { return design_clos(request); });
}

Topology read_dragonfly(const Description& description) {
  description.allow_keys(
      {"nvlink", "nic", "nodes_per_router", "routers_per_group", "global_links"});
  const Servers servers = read_servers(description, description.gpu.gpus_per_node, 0);
  const Dragonfly balanced = balanced_dragonfly(servers);
  const Dragonfly dragonfly{
      description.integer("nodes_per_router", 1, 1024, balanced.nodes_per_router),
      description.integer("routers_per_group", 1, 1024, balanced.routers_per_group),
      description.integer("global_links", 1, 1024, balanced.global_links)};
  return description.generate([&] { return build_graph(servers, dragonfly); });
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

Topology read_torus(const Description& description) {
  description.allow_keys({"nic", "dimensions"});
  const JsonValue& root = description.root;
  if (const auto nic = root.find("nic")) nic->allow_keys({"bandwidth", "latency"});
  const Wire wire = read_wire(root.find("nic"), {description.gpu.nic, kNicLatency});
  std::vector<int> sides;
  if (const auto given = root.find("dimensions")) {
    for (const JsonValue& side : given->items()) sides.push_back(side.integer(1, kMostGpus));
  } else {
    sides = squarest_sides(root["gpus"].integer(1, kMostGpus));
  }
  std::vector<Dimension> dimensions;
  dimensions.reserve(sides.size());
  for (const int side : sides) dimensions.push_back({Dimension::Kind::kRing, side, wire});
  const int gpus_per_node = description.integer("gpus_per_node", 1, 4096, 1);
  Topology topology = description.generate([&] { return build_grid(dimensions, gpus_per_node); });
  if (description.integer("gpus", 1, kMostGpus, topology.shape.gpus) != topology.shape.gpus) {
    root["gpus"].refuse(fmt::format(
        "the dimensions hold {} GPUs; make \"gpus\" agree, or leave it out", topology.shape.gpus));
  }
  return topology;
}

Topology read_links(const Description& description) {
  description.allow_keys({"nvswitches", "nics", "switches", "gpus_forward", "links"});
  const JsonValue& root = description.root;
  const std::vector<JsonValue> entries = root["links"].items();
  const int gpus = root["gpus"].integer(1, kMostGpus);
  const int nvswitches = description.integer("nvswitches", 0, kMostGpus, 0);
  const int nics = description.integer("nics", 0, kMostGpus, 0);
  const int switches = description.integer("switches", 0, kMostGpus, 0);
  check_device_count(gpus + nvswitches + nics + switches, std::ssize(entries), root.location());
  Graph graph = Graph::of_gpus(
      gpus, description.integer("gpus_per_node", 1, 4096, description.gpu.gpus_per_node));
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
    if (const std::string fault = link_fault(graph, link); !fault.empty()) entry.refuse(fault);
    graph.links.push_back(link);
  }
  return Topology::of(description.fabric, description.gpu, std::move(graph));
}

using FabricReader = Topology (*)(const Description&);

constexpr ClosStyle kRailOptimized{.rail_leaves = true};
constexpr ClosStyle kRailOnly{.rail_leaves = true, .rails_joined = false};
constexpr ClosStyle kHpn{.rail_leaves = true, .ports = 2, .planes_joined = false};
constexpr ClosStyle kDcnPlus{.ports = 2};

constexpr auto kFabrics = std::to_array<Named<FabricReader>>({
    {"rail-optimized", [](const Description& d) { return read_clos(d, kRailOptimized); }},
    {"rail-only", [](const Description& d) { return read_clos(d, kRailOnly); }},
    {"fat-tree", [](const Description& d) { return read_clos(d, {}); }},
    {"hpn", [](const Description& d) { return read_clos(d, kHpn); }},
    {"dcn+", [](const Description& d) { return read_clos(d, kDcnPlus); }},
    {"nvl72", [](const Description& d) { return read_clos(d, kRailOptimized, 4, 72); }},
    {"torus", read_torus},
    {"dragonfly", read_dragonfly},
    {"links", read_links},
});

Transport read_transport(const Description& description) {
  Transport transport;
  if (const auto routing = description.root.find("routing")) {
    transport.routing = routing->choice(kRoutings);
  }
  const auto bytes = [&](std::string_view key, int least, Bytes otherwise) {
    return Bytes(description.integer(key, least, 1 << 16, static_cast<int>(otherwise.count())));
  };
  transport.queue_pairs = description.integer("queue_pairs", 1, 128, transport.queue_pairs);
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

Topology read_topology_json(const TextFile& file, const GpuCatalog& gpus) {
  const JsonValue root = JsonValue::parse(file);
  root.allow_schema(kTopologySchema);
  // A misspelt "fabric" or "gpu" is named as such, not as missing.
  root.allow_keys(topology_keys());
  const FabricReader reader = root["fabric"].choice(kFabrics);
  const Description description{root, std::string(name_of(kFabrics, reader)),
                                read_gpu(root["gpu"], gpus)};
  Topology topology = reader(description);
  topology.transport = read_transport(description);
  if (const auto packet = root.find("packet")) topology.roce = read_roce_json(*packet);
  if (const auto reduces = root.find("in_network_reduction")) {
    topology.shape.in_network_reduction = reduces->boolean();
  }
  return topology;
}

std::string to_topology_json(const Topology& topology) {
  const auto graph = topology.graph();
  const Transport& transport = topology.transport;
  const nlohmann::ordered_json head{{"schema", kTopologySchema},
                                    {"fabric", "links"},
                                    {"gpu", topology.gpu.name},
                                    {"gpus", graph->gpus},
                                    {"gpus_per_node", graph->gpus_per_node},
                                    {"nvswitches", graph->count(Device::kNvSwitch)},
                                    {"nics", graph->count(Device::kNic)},
                                    {"switches", graph->count(Device::kSwitch)},
                                    {"gpus_forward", graph->gpus_forward},
                                    {"routing", name_of(kRoutings, transport.routing)},
                                    {"queue_pairs", transport.queue_pairs},
                                    {"payload_bytes", transport.payload.count()},
                                    {"header_bytes", transport.header.count()},
                                    {"in_network_reduction", topology.shape.in_network_reduction}};
  // A link a line, which a pretty-printer would spread over six.
  std::vector<std::string> links;
  for (const Link& link : graph->links) {
    links.push_back(fmt::format(
        R"(    {{"from": {}, "to": {}, "bandwidth": "{}", "latency": "{}"{}}})", link.a, link.b,
        exact_text(link.wire.rate), exact_text(link.wire.latency),
        link.error_rate > 0 ? fmt::format(R"(, "error_rate": {})", link.error_rate) : ""));
  }
  return fmt::format("{},\n  \"links\": [\n{}\n  ]\n}}\n", trim(head.dump(2), "}\n"),
                     fmt::join(links, ",\n"));
}

}  // namespace astra
