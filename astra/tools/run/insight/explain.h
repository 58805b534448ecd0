#pragma once

#include "astra/job/user_job.h"
#include "astra/tools/run/insight/explanation.h"

namespace astra {

class LinkUsage;

/// Sums the critical path of a run that was watched with `Watch::everything`. The what-ifs are
/// left empty.
Explanation explain_path(const Record& record, const LinkUsage& links);

/// Simulates each change that could help the job, whose own `outcome` is the baseline. The one that
/// saves most comes first.
std::vector<WhatIf> try_what_ifs(const UserJob& job, const Outcome& outcome,
                                 const Topology& topology, const Settings& settings);

}  // namespace astra
