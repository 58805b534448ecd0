#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "astra/run/simulate.h"
#include "system/collective/plan.h"
#include "system/result/record.h"

// The communication of a run's watched ranks, with the plan that each operation took.

namespace astra {

/// As the profiler msprof names them. NVLink plays the part of HCCS, and SDMA sums what stays in a
/// node. PCIE and SIO carry nothing.
inline constexpr std::array<std::string_view, 5> kTransports{"RDMA", "HCCS", "PCIE", "SDMA", "SIO"};

/// What a rank sends by one transport during one operation.
struct TransportUse {
  struct Messages {
    std::int64_t count = 0;
    double milliseconds = 0;
  };

  double megabytes = 0;
  double milliseconds = 0;
  double large_ratio = 0;
  std::map<Bytes, Messages> sizes;

  double gigabytes_per_second() const { return milliseconds > 0 ? megabytes / milliseconds : 0; }
};

/// One operation on one rank, as msprof would give it.
struct ProfiledOperation {
  std::string name;
  std::string group;
  bool is_message = false;
  Time start;
  /// For the last peer. A transfer never stalls once it has begun, so this is synchronization too.
  Time wait;
  Time idle;  ///< The collective library's own latency.
  Time transit;
  std::array<TransportUse, kTransports.size()> transports;

  Time elapsed() const { return wait + idle + transit; }
  double wait_ratio() const { return wait.is_zero() ? 0 : wait / (wait + transit); }
  std::string_view type() const { return is_message ? "p2p" : "collective"; }
};

/// One rank's part in a collective, or a message that it sends.
struct CollectiveCall {
  int rank;
  int label;      ///< A `Label::index`, or `Activity::kNone`.
  int operation;  ///< In `Record::operations`.
  Protocol protocol;
  std::string algorithm;
  std::string group;
  Time begin;
  Time duration;
};

struct Communication {
  std::vector<ProfiledOperation> first_rank;  ///< In order of start.
  std::vector<CollectiveCall> calls;          ///< Rank by rank, and then in that order.
};

/// Plans the recorded operations again. Warns if there are too many to list.
Communication communication_of(const Record& record, const Topology& topology,
                               const Settings& settings, Notes& notes);

}  // namespace astra
