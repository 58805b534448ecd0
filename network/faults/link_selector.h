#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "network/faults/faults.h"

namespace astra {

/// What the selection's `index` or `count` leaves of `candidates`, which it sorts.
std::vector<int> apply_index_or_count(const Selection& selection, std::vector<int> candidates,
                                      std::uint64_t seed, std::string_view what);

/// Finds the links of a graph that a fault names.
class LinkSelector {
 public:
  explicit LinkSelector(const Graph& graph);

  /// The fault's GPUs must be given as such, not by rank or node. Throws an InputError if it names
  /// nothing.
  std::vector<int> links_of(const FabricFault& fault, std::uint64_t seed) const;

 private:
  int other_end(int link, int device) const;
  std::string tier_of_link(int link) const;
  std::string tier_of_switch(int device) const;
  /// The selection's GPUs, and every device that is reached from them by going up.
  std::vector<int> devices_above(const Selection& selection) const;

  std::vector<int> nic_links(const Selection& selection, std::uint64_t seed) const;
  std::vector<int> links_between(const Selection& selection) const;
  std::vector<int> links_in_tier(const Selection& selection) const;
  std::vector<int> switches(const Selection& selection) const;

  const Graph& graph_;
  std::vector<int> heights_;
  std::vector<std::vector<int>> links_at_;  ///< By device.
};

}  // namespace astra
