#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "system/input/text/text_input.h"

namespace astra {

/// A figure that a node lacks, or that is undefined.
inline constexpr double kNoFigure = std::numeric_limits<double>::quiet_NaN();
inline bool is_figure(double value) { return std::isfinite(value); }

/// SuperBench's results: a value of each metric on each node.
struct Fleet {
  std::vector<std::string> nodes;
  std::vector<std::string> metrics;
  std::vector<std::vector<double>> values;  ///< By node, then by metric.

  /// A metric's values on the nodes that have it.
  std::vector<double> figures_of(int metric) const;
};

/// Reads JSON Lines, a node a line. Lines of one node are merged. A line that is cut short gives
/// the metrics that it holds whole.
Fleet read_fleet(const std::string& path, Notes& notes);

/// What each metric should be.
struct Baseline {
  std::map<std::string, double, std::less<>> values;
  std::string file;  ///< Empty if the values are not a user's.

  /// The value under `metric`, else under its name without ":RANK", else under its benchmark's.
  double of(std::string_view metric) const;
};

Baseline read_baseline(const TextFile& file);

/// Each metric's median over the nodes that have it.
Baseline median_baseline(const Fleet& fleet);

/// "mem-bw/h2d_bw" for "mem-bw/h2d_bw:3".
std::string_view without_rank(std::string_view metric);

}  // namespace astra
