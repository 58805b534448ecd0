#pragma once

#include "astra/cli/arguments.h"
#include "astra/job/user_job.h"

namespace astra {

/// What every form of job takes, with -w. A command that offers these offers `model_options`,
/// `plan_options` and `overlap_ratio_options` too.
OptionGroup job_options();
std::vector<Option> overlap_ratio_options();

/// Reads -w, be it text or a trace, and refuses the options that only a model takes.
UserJob read_text_job(const Arguments& arguments, Notes& notes);

/// Reads -w or -m, to run on `topology`.
UserJob read_user_job(const Arguments& arguments, const Topology& topology, Notes& notes);

}  // namespace astra
