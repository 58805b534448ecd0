#pragma once

#include <functional>
#include <string>
#include <vector>

#include "astra/cli/console.h"

namespace astra {

/// Runs `action`, tells of any error, and returns the exit status.
int exit_status_of(const std::function<void()>& action, Console& console);

/// Runs `simai` with the words after its name, and returns the exit status.
int run_command_line(std::vector<std::string> words, Console& console);

}  // namespace astra
