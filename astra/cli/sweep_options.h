#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "astra/cli/arguments.h"
#include "astra/tools/sweep/search/space.h"
#include "astra/tools/sweep/study/hardware_study.h"

namespace astra {

std::vector<OptionGroup> sweep_options();

PlanSpace read_space(const Arguments& arguments);

/// The study's options, with those of the command line in place of any that both give.
Arguments with_study(const Arguments& arguments, const HardwareStudy& study);

/// The `simai` command that runs the sweep's job on `backend`, ready for a shell, without a plan.
std::string single_run_command(const Arguments& arguments, const std::string& topology,
                               const std::string& backend);

/// Of all that a trial depends on but the clusters: the program's version, its presets, the
/// options, and the content of the files that they name.
std::uint64_t inputs_digest(const Arguments& arguments);

/// Of the reliability settings, which order the trials but change none.
std::uint64_t ranking_digest(const Arguments& arguments);

}  // namespace astra
