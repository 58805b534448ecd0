#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "system/input/text/line_stream.h"

namespace astra {

/// One operation on one rank.
struct MsprofEntry {
  struct Transport {
    std::string name;
    double megabytes = 0;
    double milliseconds = 0;
    double bandwidth = 0;
  };

  std::vector<std::string> keys;  ///< From the top of the file down to the operation.
  std::optional<int> rank;
  std::optional<double> elapsed;
  double transit = 0;
  double wait = 0;
  double synchronization = 0;
  double idle = 0;
  std::vector<Transport> transports;
  bool is_invalid = false;  ///< A figure is negative, or is no number.

  /// SDMA is the sum of the transports within a node, where it is there.
  double megabytes_sent() const;
};

bool is_msprof(std::string_view head);

/// Visits the whole entries of a communication.json. Gives the line at which the JSON breaks off,
/// if it does.
std::optional<int> for_each_msprof_entry(LineStream stream,
                                         std::function<void(const MsprofEntry&)> visit);

/// The ranks in `text`, wherever one of `separators` divides them; or none, if a word is no rank.
std::vector<int> ranks_in(std::string_view text, std::string_view separators);

}  // namespace astra
