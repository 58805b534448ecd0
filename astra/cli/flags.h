#pragma once

#include <string>
#include <vector>

#include "astra/cli/console.h"
#include "astra/request/form/tool.h"

namespace astra {

/// Fills the tool's request from the words after its name. Then it prints the help, or saves and
/// shows the reply. Long options may also come with one dash, as SimAI's do.
void use_tool(const Tool& tool, std::vector<std::string> words, Console& console);

}  // namespace astra
