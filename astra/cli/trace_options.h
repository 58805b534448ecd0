#pragma once

#include "astra/cli/arguments.h"
#include "astra/cli/output_folder.h"
#include "astra/job/user_job.h"

namespace astra {

/// Reads the Chakra trace at `path`, and refuses the options that only a text workload takes.
UserJob read_trace_job(const Arguments& arguments, const std::string& path, Notes& notes);

/// Writes chakra.RANK.et for each of the job's ranks, and its process groups in chakra.json.
void export_chakra(const UserJob& job, const Topology& topology, const OutputFolder& folder,
                   Notes& notes);

}  // namespace astra
