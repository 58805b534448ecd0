#pragma once

#include <string>

#include "astra/measured/channels/channel_map.h"

namespace astra {

/// Graphviz, with a box for each ring, tree and CollNet layout. Channels that are alike share one.
std::string channels_dot(const ChannelMap& map);

std::string channels_json(const ChannelMap& map, const Notes& notes);

}  // namespace astra
