#pragma once

#include <string>
#include <utility>
#include <vector>

#include "astra/tools/analyze/log_analysis.h"

// Reports on a real cluster's logs.

namespace astra {

/// Sizes and bandwidths are in the units of the tool that wrote each log.
std::string logs_table(const LogAnalysis& analysis, const Notes& notes);
/// One sentence on the comparison with the cluster, which the analysis must have.
std::string logs_verdict(const LogAnalysis& analysis);

std::string logs_json(const LogAnalysis& analysis, const Notes& notes);
/// By file name: each list of the JSON, but the files', that has rows.
std::vector<std::pair<std::string, std::string>> logs_csv(const LogAnalysis& analysis);

std::string logs_page(const LogAnalysis& analysis, const Notes& notes);

}  // namespace astra
