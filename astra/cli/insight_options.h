#pragma once

#include <optional>
#include <vector>

#include "astra/cli/arguments.h"
#include "astra/cli/output_folder.h"
#include "astra/tools/run/reports/report.h"
#include "network/usage/link_usage.h"

// The options that ask a run for more than its summary.

namespace astra {

OptionGroup insight_options();

/// Throws an InputError if any of the options is given, though the run is to use a formula.
void refuse_insight_with_formula(const Arguments& arguments);

/// What the options need written down of the run.
Watch read_watch(const Arguments& arguments);

/// Empty if the run has no record, or is very large and no option needs its links.
std::optional<LinkUsage> links_if_cheap(const Result& result, const Topology& topology,
                                        const Settings& settings, Notes& notes);

/// Those of --trace and --tables.
std::vector<OutputFile> insight_files(const Arguments& arguments, const Report& report,
                                      Notes& notes);

}  // namespace astra
