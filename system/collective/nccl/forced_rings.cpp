#include "system/collective/nccl/forced_rings.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace astra {
namespace {

std::string taken_by_groups_of(std::size_t size) {
  return fmt::format("the given rings replace ours in groups of {} GPUs", size);
}

}  // namespace

std::vector<RingOrder> rings_of_size(const std::vector<RingOrder>& rings, int size) {
  std::vector<RingOrder> taken;
  for (const RingOrder& ring : rings) {
    if (std::ssize(ring) != size) continue;
    RingOrder members(size);
    std::iota(members.begin(), members.end(), 0);
    RingOrder visited = ring;
    std::ranges::sort(visited);
    if (visited != members) {
      throw InputError(fmt::format("a given ring must visit each of 0 to {} once", size - 1));
    }
    taken.push_back(ring);
  }
  return taken;
}

int most_exits(const std::vector<RingOrder>& rings, const GroupShape& group) {
  int most = 0;
  for (const RingOrder& ring : rings) {
    int exits = 0;
    for (std::size_t i = 0; i < ring.size(); ++i) {
      if (group.domain_of(ring[i]) != group.domain_of(ring[(i + 1) % ring.size()])) ++exits;
    }
    most = std::max(most, exits);
  }
  return most;
}

void note_rings_taken(Collective collective, const Group& group, Notes& notes) {
  notes.assume(fmt::format("{} that lie {} apart, for {}", taken_by_groups_of(group.size),
                           group.stride, name_of(kCollectives, collective)));
}

void warn_of_unused_rings(const std::vector<RingOrder>& rings, Notes& notes) {
  for (const RingOrder& ring : rings) {
    const std::string taken = taken_by_groups_of(ring.size());
    const auto says_so = [&](const std::string& note) {
      return note.find(taken) != std::string::npos;
    };
    if (std::ranges::any_of(notes.assumptions(), says_so)) continue;
    notes.warn(
        fmt::format("the given rings of {} ranks changed nothing: no group of that size ran on a "
                    "ring. If one has that size, add --algorithm ring",
                    ring.size()));
  }
}

}  // namespace astra
