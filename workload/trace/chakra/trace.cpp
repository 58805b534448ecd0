#include "workload/trace/chakra/trace.h"

#include <fmt/core.h>

#include "system/input/text_input.h"

namespace astra::chakra {

std::string describe_node(int rank, std::uint64_t id, std::string_view name) {
  return fmt::format("rank {}, node {}{}", rank, id,
                     name.empty() ? "" : fmt::format(" ({})", in_quotes(name)));
}

std::string Trace::describe(const RankTrace& rank, int node) const {
  return describe_node(rank.rank, rank.ids[node], names[rank.graph->nodes[node].name]);
}

void Trace::refuse(const RankTrace& rank, int node, const std::string& problem) const {
  throw InputError({rank.file}, fmt::format("{} {}", describe(rank, node), problem));
}

}  // namespace astra::chakra
