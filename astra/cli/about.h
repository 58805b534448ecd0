#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "astra/cli/commands.h"
#include "system/input/names.h"

// What the program says of itself. The manual page and the completions are made from the commands'
// own tables of options, so they cannot fall behind.

namespace astra {

/// The first is the one that runs when none is named.
using Commands = std::vector<Named<Command>>;

/// The first line is "simai VERSION", and the rest say what was built in.
std::string version_text();

/// simai(1), in roff.
std::string manual_page(const Commands& commands);

/// Throws an InputError unless the shell is bash or zsh.
std::string completion_script(std::string_view shell, const Commands& commands);

}  // namespace astra
