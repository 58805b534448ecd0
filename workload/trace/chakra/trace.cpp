#include "workload/trace/chakra/trace.h"

#include <fmt/core.h>

#include "system/input/text/text_input.h"

namespace astra::chakra {

std::string Trace::describe(const RankTrace& rank, int node) const {
  const std::string& text = names[rank.graph->nodes[node].name];
  return fmt::format("rank {}, node {}{}", rank.rank, rank.ids[node],
                     text.empty() ? "" : fmt::format(" ({})", in_quotes(text)));
}

void Trace::refuse(const RankTrace& rank, int node, const std::string& problem) const {
  throw InputError({rank.file}, fmt::format("{} {}", describe(rank, node), problem));
}

}  // namespace astra::chakra
