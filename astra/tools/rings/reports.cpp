#include "astra/tools/rings/tool.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include <string>
#include "astra/measured/channels/channel_map.h"
#include "astra/report/table/formats.h"
#include "astra/report/text/text_output.h"
#include "system/input/text/quantity.h"

namespace astra {
namespace {

constexpr std::array kHostColours{"#dbe9f6", "#fdebd0", "#e8dff5", "#d9f0e3",
                                  "#fbe0e6", "#f6f3c9", "#d5f1f4", "#e7e0d8"};

/// For the inside of a quoted label, where Graphviz reads escapes and HTML's entities.
std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c < ' ' || c > '~' ? '?' : c;
    if (c == '&') escaped += "amp;";
  }
  return escaped;
}

/// The channels that one box stands for.
struct IdenticalChannels {
  const ChannelGraph* graph;
  std::vector<int> channels;
};

std::vector<IdenticalChannels> merge_alike(const std::vector<ChannelGraph>& graphs) {
  std::vector<IdenticalChannels> merged;
  for (const ChannelGraph& graph : graphs) {
    auto same = std::ranges::find_if(merged, [&](const IdenticalChannels& other) {
      return other.graph->algorithm == graph.algorithm && other.graph->edges == graph.edges;
    });
    if (same == merged.end()) same = merged.insert(same, {&graph, {}});
    same->channels.push_back(graph.channel);
  }
  return merged;
}

std::string edge_style(const ChannelEdge& edge) {
  if (edge.transport.empty()) return "color=gray60";
  std::string label = " " + dot_text(edge.transport) + "\\l";
  if (!edge.receiver_transport.empty()) label += " to " + dot_text(edge.receiver_transport) + "\\l";
  return fmt::format(R"(label="{0}", color={1}, fontcolor={1}{2})", label,
                     edge.slow() ? "red" : "darkgreen",
                     is_network(edge.transport) ? ", style=dashed" : "");
}

std::string box_title(const IdenticalChannels& alike) {
  const ChannelGraph& graph = *alike.graph;
  const char* flaw = graph.algorithm == Algorithm::kRing ? " (open)" : " (incomplete)";
  return fmt::format("{} {}{}", name_of(kAlgorithms, graph.algorithm), ranges_text(alike.channels),
                     graph.complete ? "" : flaw);
}

class ChannelDrawing {
 public:
  void add(const CommunicatorMap& communicator, const std::string& heading) {
    for (const auto& entry : communicator.hosts) colours_.emplace(entry.second, colours_.size());
    for (const IdenticalChannels& alike : merge_alike(communicator.graphs)) {
      const ChannelGraph& graph = *alike.graph;
      box_ = fmt::format("c{}_{}{}", communicator.number, name_of(kAlgorithms, graph.algorithm),
                         graph.channel);
      dot_ += fmt::format(
          "  subgraph cluster_{} {{\n    label=\"{}{}\"; color={}; margin=26; sortv={};\n", box_,
          heading, box_title(alike), graph.complete ? "gray70" : "red", ++boxes_);
      add_nodes(communicator, graph);
      add_edges(graph);
      dot_ += "  }\n";
    }
  }

  const std::string& dot() const { return dot_; }

 private:
  std::string node(int rank) const {
    return rank == kFabricSwitch ? box_ + "_switch" : fmt::format("{}_{}", box_, rank);
  }

  void add_nodes(const CommunicatorMap& communicator, const ChannelGraph& graph) {
    std::set<int> ranks;
    for (const ChannelEdge& edge : graph.edges) ranks.insert({edge.from, edge.to});
    for (const auto& entry : communicator.hosts) ranks.insert(entry.first);
    for (const int rank : ranks) {
      const auto host = communicator.hosts.find(rank);
      std::string style = fmt::format(R"(label="{}", style="rounded,dashed")", rank);
      if (rank == kFabricSwitch) {
        style = fmt::format(R"(label="SHARP:{}", shape=hexagon, fillcolor=gray90)", graph.channel);
      } else if (host != communicator.hosts.end()) {
        style = fmt::format(R"(label="{}{}{}", fillcolor="{}")", rank,
                            host->second.empty() ? "" : "  ", dot_text(host->second),
                            kHostColours[colours_.at(host->second) % kHostColours.size()]);
      }
      dot_ += fmt::format("    {} [{}];\n", node(rank), style);
    }
  }

  void add_edges(const ChannelGraph& graph) {
    for (std::size_t i = 0; i < graph.edges.size(); ++i) {
      const ChannelEdge& edge = graph.edges[i];
      // Where it packs boxes, dot 2.43 drops the label of an edge that spans less than two rows.
      // The many ranks under a CollNet head are staggered, to keep the box narrow.
      const bool fans_out = graph.algorithm == Algorithm::kCollNet && edge.from != kFabricSwitch;
      const std::size_t rows = fans_out ? 2 + 2 * (i % 4) : 2;
      // A ring stands as a straight column, and its last edge runs back up beside it.
      const bool straight = graph.algorithm == Algorithm::kRing && edge.to != 0;
      dot_ += fmt::format("    {} -> {} [{}, minlen={}{}];\n", node(edge.from), node(edge.to),
                          edge_style(edge), rows, straight ? ", weight=50" : "");
    }
  }

  std::string dot_;
  std::string box_;
  int boxes_ = 0;
  std::map<std::string, std::size_t> colours_;  ///< By host.
};

Json graph_json(const ChannelGraph& graph) {
  Json json{{"channel", graph.channel}, {"complete", graph.complete}};
  if (graph.algorithm == Algorithm::kRing && graph.complete) json["order"] = graph.order();
  Json& edges = json["edges"] = Json::array();
  for (const ChannelEdge& edge : graph.edges) {
    Json entry{{"from", edge.from == kFabricSwitch ? Json("switch") : Json(edge.from)},
               {"to", edge.to},
               {"transport", edge.transport.empty() ? Json() : Json(edge.transport)},
               {"slow", edge.slow()}};
    if (!edge.receiver_transport.empty()) entry["receiver_transport"] = edge.receiver_transport;
    edges.push_back(std::move(entry));
  }
  return json;
}

Json communicator_json(const CommunicatorMap& communicator) {
  std::map<std::string, std::vector<int>> hosts;
  for (const auto& [rank, host] : communicator.hosts) hosts[host].push_back(rank);
  Json json{{"number", communicator.number},
            {"id", communicator.id},
            {"ranks", communicator.ranks},
            {"hosts", hosts}};
  for (const auto& [key, algorithm] : {std::pair{"rings", Algorithm::kRing},
                                       {"trees", Algorithm::kTree},
                                       {"collnet", Algorithm::kCollNet}}) {
    Json& graphs = json[key] = Json::array();
    for (const ChannelGraph& graph : communicator.graphs) {
      if (graph.algorithm == algorithm) graphs.push_back(graph_json(graph));
    }
  }
  return json;
}

std::string channels_json(const ChannelMap& map, const Notes& notes) {
  Json communicators = Json::array();
  for (const CommunicatorMap& communicator : map.communicators) {
    communicators.push_back(communicator_json(communicator));
  }
  return json_text({{"schema", 1},
                    {"library", map.library},
                    {"lines", map.lines},
                    {"lines_not_understood", map.lines_not_understood},
                    {"communicators", std::move(communicators)},
                    {"warnings", notes.warnings()}});
}

/// Beyond this, dot takes minutes and nobody can read the picture.
constexpr std::ptrdiff_t kMostDrawnLines = 20'000;

OutputFile picture(const std::string& dot, const std::string& format) {
  if (std::ranges::count(dot, '\n') > kMostDrawnLines) {
    throw InputError("this is too much for one picture; choose a --channel or a --communicator");
  }
  return {"rings." + format, render_with_dot(dot, format)};
}

}  // namespace

std::string channels_dot(const ChannelMap& map) {
  ChannelDrawing drawing;
  for (const CommunicatorMap& communicator : map.communicators) {
    drawing.add(communicator, map.communicators.size() > 1
                                  ? fmt::format("communicator {}\\n", communicator.number)
                                  : "");
  }
  return fmt::format(R"(digraph channels {{
  // {}
  // Green: P2P or GPUDirect RDMA. Red: through the host's memory. Grey: not logged. Dashed: network.
  graph [fontname="Helvetica", fontsize=13, ranksep=0.1, nodesep=0.2, pack=12, packmode="array_tu8"];
  node [fontname="Helvetica", fontsize=10, shape=box, style="rounded,filled", height=0.25, width=0.4];
  edge [fontname="Helvetica", fontsize=9, arrowsize=0.6];
{}}}
)",
                     map.library.empty() ? "Version not logged" : dot_text(map.library),
                     drawing.dot());
}

Reports reports_of(const RingsRequest& request, const ChannelMap& map, Notes& notes) {
  Reports reports{.table = channels_dot(map), .receipt = Reports::Receipt::kAside};
  if (request.output.json) reports.json = channels_json(map, notes);
  if (request.saves()) reports.files.push_back({"rings.dot", reports.table});
  if (const auto format = request.draw.get())
    reports.files.push_back(picture(reports.table, *format));
  return reports;
}

}  // namespace astra
