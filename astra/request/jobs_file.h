#pragma once

#include <string>
#include <vector>

#include "astra/request/job_fields.h"
#include "astra/run/shared_cluster.h"

namespace astra {

/// Those of a job's fields that each entry of a jobs file gives for itself.
FieldList fields_of_an_entry(const JobFields& job);

/// Reads several jobs for one cluster. An entry's keys are the fields of a single job.
std::vector<ClusterJob> read_jobs_file(const std::string& path, const Topology& topology,
                                       const std::string& profile, Notes& notes,
                                       std::uint64_t seed = 0);

}  // namespace astra
