#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "network/topology/link_condition.h"
#include "system/input/json/json_input.h"

namespace astra {

/// Parts of a cluster, as a user names them. What is left empty narrows nothing.
struct Selection {
  // GPUs; or the NICs, links or switches above them.
  std::string job;  ///< Whose `ranks` they are, if there are several jobs.
  std::vector<int> ranks;
  std::vector<GpuId> gpus;
  std::vector<int> nodes;

  std::string tier;          ///< Such as "leaf-spine" for links, or "spine" for switches.
  std::vector<int> devices;  ///< Switches, or a link's two ends, by their numbers in the graph.
  std::optional<int> port;   ///< Of each NIC.
  std::optional<int> index;  ///< Takes the n-th of the parts that all the above leaves.
  std::optional<int> count;  ///< Takes this many of them, drawn by the seed.

  std::optional<JsonValue> source;

  bool names_gpus() const { return !ranks.empty() || !gpus.empty() || !nodes.empty(); }
  /// Throws an InputError, with the file and line if it has any.
  [[noreturn]] void refuse(const std::string& message) const;
};

struct SlowGpus {
  Selection selection;
  double factor = 1;
  TimeSpan span;
};

enum class FabricPart : std::uint8_t { kNic, kLink, kSwitch };

struct FabricFault {
  FabricPart part = FabricPart::kLink;
  Selection selection;
  Impairment impairment;
};

/// What is wrong with a cluster, in terms that fit any topology.
struct Faults {
  std::vector<SlowGpus> slow_gpus;
  std::vector<FabricFault> fabric;
  double jitter = 0;  ///< For settings that have none.
  Time reroute_delay = LinkFaults().reroute_delay;
  Time timeout = LinkFaults().timeout;

  /// Whether every iteration meets the very same faults.
  bool is_steady() const;
  bool depends_on_seed() const;
};

/// Reads JSON or YAML.
Faults read_faults(const TextFile& file);

/// Such as "rank 5 slower by 1.5x from 2 s".
std::string fault_line(const SlowGpus& fault);
std::string fault_line(const FabricFault& fault);
/// Of the slow GPUs, the fabric's faults and the jitter, in that order.
std::vector<std::string> fault_lines(const Faults& faults);

/// Tells of each fault that begins only after `end`.
void warn_of_late_faults(const Faults& faults, Time end, Notes& notes);

}  // namespace astra
