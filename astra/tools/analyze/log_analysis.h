#pragma once

#include <optional>
#include <string>
#include <vector>

#include <utility>
#include "astra/measured/logs/log.h"
#include "astra/measured/logs/sample.h"
#include "astra/run/simulate.h"

namespace astra {

/// A series is far below the simulation if its median time fails both tests.
struct Tolerance {
  double least_share = 0.7;        ///< Of the simulated speed.
  Time slack = microseconds(100);  ///< For the host's cost of a call, which is not simulated.
};

/// Bandwidths are in GB/s, and their statistics are over those of each call.
struct SeriesFigures {
  std::optional<SampleStatistics> time_us;
  std::optional<SampleStatistics> algbw;
  std::optional<SampleStatistics> busbw;
  std::optional<Time> simulated;
  std::optional<double> simulated_busbw;
  std::optional<double> share;  ///< The simulated time over the median.
  bool flagged = false;
};

struct AnalysedLog {
  MeasuredLog log;
  std::vector<SeriesFigures> figures;  ///< One for each series.
};

struct LogAnalysis {
  std::vector<AnalysedLog> logs;
  std::optional<Topology> cluster;
  Settings settings;
  Tolerance tolerance;

  int compared() const;
  int flagged() const;
};

AnalysedLog analysed(MeasuredLog log);

/// Simulates each comparable series on the analysis's cluster, and warns of those that it cannot.
void hold_against_cluster(LogAnalysis& analysis, Notes& notes);

/// Sizes and bandwidths are in the units of the tool that wrote each log.
std::string logs_table(const LogAnalysis& analysis, const Notes& notes);
/// One sentence on the comparison with the cluster, which the analysis must have.
std::string logs_verdict(const LogAnalysis& analysis);

std::string logs_json(const LogAnalysis& analysis, const Notes& notes);
/// By file name: each list of the JSON, but the files', that has rows.
std::vector<std::pair<std::string, std::string>> logs_csv(const LogAnalysis& analysis);

std::string logs_page(const LogAnalysis& analysis, const Notes& notes);

}  // namespace astra
