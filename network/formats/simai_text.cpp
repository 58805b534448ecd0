#include <fmt/format.h>

#include <iterator>

#include "network/formats/formats.h"
#include "system/input/text/quantity.h"

namespace astra {
namespace {

constexpr int kMostDevices = 2 * kMostGpus;

struct Header {
  int devices = 0;
  int gpus_per_node = 1;
  int nvswitches = 0;
  int switches = 0;
  int links = 0;
  std::string gpu;
};

bool starts_with_number(const Line& line) {
  const auto fields = split_fields(line.text, 3);
  return !fields.empty() && to_number(fields[0]).has_value();
}

Header read_header(const Line& line, const Location& where) {
  const auto fields = split_fields(line.text, 3);
  const auto count = [&](std::size_t index, int least, std::string_view what) {
    return static_cast<int>(parse_integer(fields[index], least, kMostLinks, what, where));
  };
  if (fields.size() == 3) {
    return {.devices = count(0, 1, "the node count"),
            .switches = count(1, 0, "the switch count"),
            .links = count(2, 0, "the link count")};
  }
  if (fields.size() < 5) {
    throw InputError(where,
                     "this is no topology header; write \"nodes gpus_per_server nvswitches "
                     "switches links gpu_type\", or \"nodes switches links\"");
  }
  return {count(0, 1, "the node count"),     count(1, 1, "the number of GPUs a server"),
          count(2, 0, "the NVSwitch count"), count(3, 0, "the switch count"),
          count(4, 0, "the link count"),     std::string(fields.size() > 5 ? fields[5] : "")};
}

/// For each of the file's node ids, its number in the graph, where GPUs come first.
std::vector<int> number_devices(const Header& header, const Line& line, const Location& where) {
  const int listed = header.nvswitches + header.switches;
  const auto ids = split_fields(line.text, listed);
  if (static_cast<int>(ids.size()) != listed) {
    throw InputError(where, fmt::format("the header announces {} switches, and this line lists {}; "
                                        "list the NVSwitches' ids and then the other switches'",
                                        listed, ids.size()));
  }
  std::vector<int> numbers(header.devices, -1);
  int next = header.devices - listed;
  for (const std::string_view text : ids) {
    const auto id = parse_integer(text, 0, header.devices - 1, "a switch's id", where);
    if (numbers[id] >= 0) {
      throw InputError(where, fmt::format("switch {} is listed twice; list it once", id));
    }
    numbers[id] = next++;
  }
  next = 0;
  for (int& number : numbers) number = number < 0 ? next++ : number;
  return numbers;
}

Link read_link(const Line& line, const Location& where, const std::vector<int>& numbers) {
  const auto fields = split_measures(line.text, 4);
  if (fields.size() < 4) {
    throw InputError(where, "this link is cut short; write it as \"0 8 400Gbps 0.0005ms 0\"");
  }
  const auto device = [&](std::string_view text) {
    return numbers[parse_integer(text, 0, std::ssize(numbers) - 1, "a node's id", where)];
  };
  return {device(fields[0]),
          device(fields[1]),
          {parse_rate(fields[2], "the link's rate", where),
           parse_time(fields[3], "the link's latency", where)},
          fields.size() > 4 ? parse_number(fields[4], 0, 1, "the link's error rate", where) : 0};
}

GpuSpec gpu_named(const std::string& name, const GpuCatalog& gpus, const Location& where,
                  Notes& notes) {
  try {
    return name.empty() ? gpus.fall_back(notes) : gpus.find(name);
  } catch (const InputError&) {
    notes.warn(where,
               fmt::format("there is no preset for the GPU {}, so collectives are tuned as on {}",
                           in_quotes(name), gpus.fallback.name));
  }
  return gpus.fallback;
}

}  // namespace

Topology read_simai_topology(const TextFile& file, const GpuCatalog& gpus, Notes& notes) {
  const std::vector<Line> lines = content_lines(file);
  auto line = lines.begin();
  if (lines.size() > 1 && !starts_with_number(*line)) ++line;  // A title.
  if (!starts_with_number(*line) || split_fields(line->text, 3).size() == 1) {
    throw InputError(file.at(lines[0].number),
                     "this is no topology that simai knows; give its JSON, a SimAI or HPCC link "
                     "list, or ASTRA-sim's network YAML");
  }
  const Location top = file.at(line->number);
  const Header header = read_header(*line++, top);
  const int listed = header.nvswitches + header.switches;
  const int gpu_count = header.devices - listed;
  if (gpu_count < 1 || gpu_count > kMostGpus || header.devices > kMostDevices) {
    throw InputError(top, fmt::format("{} nodes less {} switches leave {} GPUs; there must be from "
                                      "1 to {}",
                                      header.devices, listed, gpu_count, kMostGpus));
  }
  check_device_count(header.devices - listed, lines.end() - line, top);
  const Line ids = listed > 0 && line != lines.end() ? *line++ : Line{top.line + 1, ""};
  const std::vector<int> numbers = number_devices(header, ids, file.at(ids.number));

  Graph graph = Graph::of_gpus(gpu_count, header.gpus_per_node);
  graph.add(Device::kNvSwitch, header.nvswitches);
  graph.add(Device::kSwitch, header.switches);
  for (Location where = top; line != lines.end(); ++line) {
    where.line = line->number;
    graph.links.push_back(read_link(*line, where, numbers));
    if (const std::string problem = link_problem(graph, graph.links.back()); !problem.empty()) {
      throw InputError(where, problem);
    }
  }
  if (std::ssize(graph.links) != header.links) {
    notes.warn(top, fmt::format("the header announces {} links, and the file holds {}; using those",
                                header.links, graph.links.size()));
  }
  return Topology::of("links", gpu_named(header.gpu, gpus, top, notes), std::move(graph));
}

std::string to_simai_topology(const Topology& topology, Notes& notes) {
  const auto graph = topology.graph();
  if (graph->count(Device::kNic) > 0) {
    notes.warn("SimAI's format has no shared NICs, so they are written as switches");
  }
  if (graph->gpus_forward) {
    notes.warn(
        "SimAI's format cannot say that GPUs forward traffic; read back, they do so only "
        "if a link joins two of them");
  }
  if (topology.transport != Transport() || topology.shape.in_network_reduction) {
    notes.warn(
        "SimAI's format holds no routing, queue pairs, packet sizes or in-network reduction; read "
        "back, they have their defaults");
  }
  const int nvswitches = graph->count(Device::kNvSwitch);
  std::string text =
      fmt::format("{} {} {} {} {} {}\n", graph->size(), graph->gpus_per_node, nvswitches,
                  graph->size() - graph->gpus - nvswitches, graph->links.size(), topology.gpu.name);
  const auto out = std::back_inserter(text);
  for (int device = graph->gpus; device < graph->size(); ++device)
    fmt::format_to(out, "{} ", device);
  text += '\n';
  for (const Link& link : graph->links) {
    fmt::format_to(out, "{} {} {} {} {}\n", link.a, link.b, exact_text(link.wire.rate),
                   exact_text(link.wire.latency), link.error_rate);
  }
  return text;
}

}  // namespace astra
