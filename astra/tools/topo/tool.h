#pragma once

#include <optional>

#include "astra/request/form/tool.h"
#include "astra/request/network_fields.h"
#include "network/routing/fabric_figures.h"

namespace astra {

struct TopoRequest : Fields {
  static constexpr std::string_view kUsage =
      R"(Checks that every GPU of a topology reaches every other, and describes its fabric.

Usage: simai topo -n TOPOLOGY [--draw] [--convert FORMAT]
)";

  Switch draw{this, "draw", "write topology.svg"};
  TextField convert{this, "convert", "FORMAT",
                    "write every link as json (ours), simai or dot (Graphviz)"};

  NetworkFields network;
  OutputFields output;

  Form form() { return {{{"Topology", {network.topology, *this}}, {"Output", output}}}; }
  OutputFolder folder() const { return output.checked_folder(draw || convert.given()); }
};

struct TopoResult {
  Topology topology;
  std::optional<OutputFile> converted;
  FabricFigures figures;
};

TopoResult run_tool(const TopoRequest& request, Context& context);
Reports reports_of(const TopoRequest& request, const TopoResult& result, Notes& notes);

/// Tier above tier. Of a large fabric, only the first GPUs and the switches above them.
std::string fabric_svg(const Topology& topology);
/// Every device and link, for Graphviz.
std::string fabric_dot(const Topology& topology);

}  // namespace astra
