#include <ostream>

#include "astra/cli/commands.h"
#include "astra/cli/network_options.h"
#include "astra/cli/output_folder.h"
#include "astra/tools/topo/reports.h"
#include "network/formats/formats.h"

namespace astra {
namespace {

constexpr std::string_view kTopoUsage =
    R"(Checks that every GPU of a topology reaches every other, and describes its fabric.

Usage: simai topo -n TOPOLOGY [--draw] [--convert FORMAT]
)";

using Converter = OutputFile (*)(const Topology&, Notes&);

void warn_of_packet_settings(const Topology& topology, Notes& notes) {
  if (topology.roce.is_default()) return;
  notes.warn(
      "the converted file lacks the \"packet\" settings; copy them into a JSON file, or give them "
      "with -c SimAI.conf");
}

constexpr auto kFormats = std::to_array<Named<Converter>>({
    {"json",
     [](const Topology& t, Notes& n) {
       warn_of_packet_settings(t, n);
       return OutputFile{"topology.json", to_topology_json(t)};
     }},
    {"simai",
     [](const Topology& t, Notes& n) {
       warn_of_packet_settings(t, n);
       return OutputFile{"topology.txt", to_simai_topology(t, n)};
     }},
    {"dot",
     [](const Topology& t, Notes&) {
       return OutputFile{"topology.dot", fabric_dot(t)};
     }},
});

void do_topo(const Arguments& arguments, Console& console) {
  const OutputFolder folder(arguments);
  const Topology topology = read_cluster(arguments, console.notes());
  std::vector<OutputFile> files;
  if (const auto format = arguments.text("convert")) {
    files.push_back(choose(kFormats, *format, "format")(topology, console.notes()));
  }
  const FabricFigures figures = describe(topology, console.notes());
  if (arguments.has("draw")) files.push_back({"topology.svg", fabric_svg(topology)});
  const std::string written = files.empty() ? "" : folder.write(files);
  console.flush_warnings();
  console.out() << (arguments.has("json") ? fabric_json(topology, figures)
                                          : fabric_table(topology, figures) + written);
}

}  // namespace

Command topo_command() {
  const OptionGroup topology{
      "Topology",
      {kTopologyOption,
       {"draw", "", "write topology.svg"},
       {"convert", "FORMAT", "write every link as json (ours), simai or dot (Graphviz)"}}};
  return {kTopoUsage, {topology, OutputFolder::options()}, do_topo};
}

}  // namespace astra
