#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "astra/request/form/tool.h"
#include "system/input/text/names.h"

// What the program says of itself. The manual page and the completions are made from the commands'
// own forms, so they cannot fall behind.

namespace astra {

/// The first is the one that runs when none is named.
using Tools = std::vector<Named<Tool>>;

/// The first line is "simai VERSION", and the rest say what was built in.
std::string version_text();

/// simai(1), in roff.
std::string manual_page(const Tools& tools);

/// Throws an InputError unless the shell is bash or zsh.
std::string completion_script(std::string_view shell, const Tools& tools);

/// What CMake knew when it configured this build. A version is empty where the part was left out.
struct BuildFacts {
  std::string_view version;
  std::string_view compiler;
  std::string_view build_type;
  std::string_view libraries;
  std::string_view ns3_version;
  std::string_view mpi_version;
};

extern const BuildFacts kBuildFacts;

}  // namespace astra
