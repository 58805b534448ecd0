#pragma once

#include <vector>

#include "astra/cli/arguments.h"
#include "astra/cli/console.h"
#include "astra/run/shared_cluster.h"

// The options that make a cluster less than ideal: faults, placement and other jobs.

namespace astra {

/// `with_jobs` adds --jobs.
OptionGroup cluster_options(bool with_jobs);

/// `read_settings`, with --jitter, --faults, --placement and --rank-order too.
Settings read_job_settings(const Arguments& arguments, Settings defaults, Console& console);

/// Reads the file of --jobs, and refuses the options that describe a single job.
std::vector<ClusterJob> read_cluster_jobs(const Arguments& arguments, const Topology& topology,
                                          Notes& notes);

/// A run with --jobs.
void run_shared_cluster(const Arguments& arguments, Console& console);

}  // namespace astra
