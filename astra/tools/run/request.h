#pragma once

#include <vector>

#include "astra/request/form/form.h"
#include "astra/request/simulation_request.h"

namespace astra {

/// From a list such as "0,8,16-23", in its order and without repeats.
std::vector<int> read_ranks(std::string_view list, std::string_view what);
/// A bare number is in GB/s.
Rate read_simai_rate(std::string_view text, std::string_view what);

/// These ask a run for more than its summary.
struct InsightFields : Fields {
  Switch explain{this, "explain",
                 "sum the critical path, and simulate the changes that might help"};
  Switch trace{this, "trace", "write trace.json, a timeline that Perfetto opens"};
  Switch tables{this, "tables", "write tables of the links, the traffic and each collective"};
  Field<std::vector<int>> ranks{
      this, "ranks", "LIST",
      "whose work those two show, as 0,8,16-23 (default: each stage's first)", read_ranks};
  Switch export_chakra{this, "export-chakra", "write the job as Chakra traces, one file a rank"};

  /// What they need written down of the run.
  Watch watch() const;
};

/// SimAI's ways to give a cluster with no topology.
struct SimaiFields : Fields {
  TextField busbw{this, "busbw", "FILE",
                  "use the formula with this table of bus bandwidths, and no topology"};
  Field<Rate> nvlink{this, "nv", "GB/S",
                     "NVLink rate of a non-blocking cluster, in place of a topology",
                     read_simai_rate};
  Field<Rate> nic{this, "nic", "GB/S", "its NIC rate", read_simai_rate};
  Field<int> gpus_per_node{this, "g_p_s", "N", "its GPUs a server", whole(1, 4096), 8};
  Field<int> nics_per_node{this, "n_p_s", "N", "its NICs a server", whole(1, 4096)};
  TextField gpu{this, "g_type", "GPU", "its GPU (default: H100)", "H100"};

  /// The non-blocking cluster of -nv and -nic.
  Topology cluster(int gpus) const;
};

struct RunRequest : SimulationRequest {
  static constexpr std::string_view kUsage =
      R"(Simulates one training iteration, and says where its time goes.

Usage: simai -w WORKLOAD -n TOPOLOGY [options]
       simai -m MODEL -n TOPOLOGY --global-batch N [--tp N --pp N ...]
       simai --jobs FILE -n ...     several jobs on one fabric
)";

  InsightFields insight;
  SimaiFields simai;

  Form form();
};

}  // namespace astra
