#include <algorithm>
#include <bit>

#include "system/collective/algorithms.h"

namespace astra {
namespace {

/// Every member passes on the slices it holds. Partners swap if the size is a power of two;
/// otherwise all send one way round, and the last round carries what is left (Bruck et al., 1997).
Phase exchange(int size, int distance) {
  const bool paired = std::has_single_bit(static_cast<unsigned>(size));
  const double share = static_cast<double>(std::min(distance, size - distance)) / size;
  Phase phase(1);
  phase[0].edges.reserve(size);
  for (int member = 0; member < size; ++member) {
    phase[0].edges.push_back(
        {member, paired ? member ^ distance : (member + distance) % size, share});
  }
  return phase;
}

}  // namespace

std::vector<Phase> halving_doubling(const Layout& layout) {
  const int size = layout.group.size;
  std::vector<Phase> phases;
  if (layout.collective != Collective::kAllGather) {
    const auto widest = static_cast<int>(std::bit_floor(static_cast<unsigned>(size - 1)));
    for (int distance = widest; distance > 0; distance /= 2) {
      phases.push_back(exchange(size, distance));
    }
  }
  if (layout.collective != Collective::kReduceScatter) {
    for (int distance = 1; distance < size; distance *= 2) {
      phases.push_back(exchange(size, distance));
    }
  }
  return phases;
}

}  // namespace astra
