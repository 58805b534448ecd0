#pragma once

#include "astra/cli/commands.h"
#include "astra/tools/sweep/search/team.h"

namespace astra {

/// `simai sweep`, as one member of a team. Only the leader writes files and prints results.
void run_sweep(const Arguments& given, Console& console, Team& team);

}  // namespace astra
