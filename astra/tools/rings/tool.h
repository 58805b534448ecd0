#pragma once

#include <climits>

#include <string>
#include "astra/measured/channels/channel_map.h"
#include "astra/request/form/tool.h"
#include "astra/request/network_fields.h"
#include "system/core/limits.h"

namespace astra {

inline constexpr auto kPictureFormats =
    std::to_array<Named<const char*>>({{"svg", "svg"}, {"png", "png"}});

struct RingsRequest : Fields {
  static constexpr std::string_view kUsage =
      R"(Prints every channel's ring, tree and CollNet layout as Graphviz: those in an NCCL or RCCL log
written with NCCL_DEBUG=INFO, or those that we plan for a topology.

Usage: simai rings LOG [--draw svg]
       simai rings -n TOPOLOGY [-g N] [--draw svg]
)";

  Operands log{1};
  Field<std::string> draw{this, "draw", "FORMAT",
                          "write rings.svg or rings.png, with Graphviz's dot",
                          one_of(kPictureFormats, "picture format")};
  Field<int> channel{this, "channel", "N", "only this channel", whole(0, INT_MAX)};
  Field<int> communicator{this, "communicator", "N", "only this one of the log's, from 0",
                          whole(0, INT_MAX)};
  Field<int> gpus{this, "gpus,g", "N", "use the first N GPUs (default: all)", whole(2, kMostGpus)};

  NetworkFields network;
  OutputFields output;

  Form form();
  bool saves() const { return draw.given() || output.names_a_place(); }
  OutputFolder folder() const { return output.checked_folder(saves()); }
};

ChannelMap run_tool(const RingsRequest& request, Context& context);
Reports reports_of(const RingsRequest& request, const ChannelMap& map, Notes& notes);

/// Graphviz, with a box for each ring, tree and CollNet layout. Channels that are alike share one.
std::string channels_dot(const ChannelMap& map);

/// The picture that Graphviz's `dot` makes of a graph, in a format such as "svg". Throws a RunError
/// if `dot` is not on the PATH, or fails.
std::string render_with_dot(const std::string& graph, const std::string& format);

}  // namespace astra
