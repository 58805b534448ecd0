#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "network/topology/topology.h"

namespace astra {

/// The preset for a product's name, such as "NVIDIA A100-SXM4-40GB": that of the same part and
/// memory, else of the same part, else of its nearest relative. Warns if it is another product.
std::string nearest_gpu(std::string_view product, Notes& notes);

/// A cluster as a paper or a table describes it. What is not given is as in the GPU's preset.
struct Hardware {
  std::string gpu;     ///< A product's name.
  std::string fabric;  ///< Free text, in which "NVL72", "PCIe" and "SHARP" have a meaning.
  int gpus = 1;
  std::optional<int> gpus_per_node;  ///< Those in use.
  std::optional<int> nics_per_node;
  std::optional<Rate> nic;
  std::optional<int> nvlink_domain;  ///< The hardware's, of which a job may use less.
};

/// A non-blocking, sprayed fabric: such descriptions do not say how the switches are wired.
Topology topology_of(const Hardware& hardware, const Location& where, Notes& notes);

/// A user's own `cluster`, or an InputError if it has fewer than the run's `gpus`.
const Topology& checked_for_room(const Topology& cluster, int gpus, const Location& where);

}  // namespace astra
