#include <fmt/core.h>

#include "network/formats/formats.h"
#include "network/topology/dimensions.h"
#include "system/input/json/yaml_input.h"
#include "system/input/text/quantity.h"

namespace astra {
namespace {

constexpr auto kDimensionKinds =
    std::to_array<Named<Dimension::Kind>>({{"Ring", Dimension::Kind::kRing},
                                           {"Switch", Dimension::Kind::kSwitch},
                                           {"FullyConnected", Dimension::Kind::kFullyConnected}});

std::vector<JsonValue> list_named(const JsonValue& root, std::string_view key) {
  const JsonValue list = root[key];
  if (list.kind() != JsonValue::Kind::kList || list.items().empty()) {
    list.refuse(fmt::format("write {} as a list in square brackets, one entry a dimension", key));
  }
  return list.items();
}

Time read_latency(const JsonValue& latency) {
  return to_number(latency.text()) ? nanoseconds(latency.number(0, 1e12)) : latency.time();
}

std::vector<Dimension> read_dimensions(const JsonValue& root) {
  const std::vector<JsonValue> kinds = list_named(root, "topology");
  const auto one_each = [&](std::string_view key) {
    std::vector<JsonValue> list = list_named(root, key);
    if (list.size() == kinds.size()) return list;
    root[key].refuse(fmt::format("this list has {} entries; give one for each of the {} dimensions",
                                 list.size(), kinds.size()));
  };
  const std::vector<JsonValue> sizes = one_each("npus_count");
  const std::vector<JsonValue> rates = one_each("bandwidth");
  const std::vector<JsonValue> latencies = one_each("latency");
  std::vector<Dimension> dimensions;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    dimensions.push_back(
        {choose(kDimensionKinds, kinds[i].text(), "topology", kinds[i].location()),
         sizes[i].integer(1, kMostGpus),
         {parse_rate_in(gigabytes_per_second(1), rates[i].text(), "bandwidth", rates[i].location()),
          read_latency(latencies[i])}});
  }
  return dimensions;
}

}  // namespace

Topology read_astra_yaml(const TextFile& file, const GpuCatalog& gpus, Notes& notes) {
  const std::vector<Dimension> dimensions = read_dimensions(parse_json_or_yaml(file));
  return Topology::of("dimensions", gpus.fall_back(notes),
                      build_grid(dimensions, dimensions[0].size));
}

}  // namespace astra
