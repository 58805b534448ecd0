#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "system/collective/planner.h"
#include "system/result/record.h"

// One rank's communication, in the form and with the names of the profiler msprof.

namespace astra {

/// NVLink plays the part of HCCS, and SDMA sums what stays in a node. PCIE and SIO carry nothing.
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

struct OperationAnalysis {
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

inline constexpr std::string_view kAnalysedStep = "step1";

/// Of the first watched rank, in order of start. Warns if there are too many operations to list.
std::vector<OperationAnalysis> analyse_communication(const Record& record,
                                                     const ClusterShape& cluster, Planner& planner,
                                                     Notes& notes);

std::string communication_json(const std::vector<OperationAnalysis>& operations);
/// The bytes of an SQLite file.
std::string communication_db(const std::vector<OperationAnalysis>& operations);

}  // namespace astra
