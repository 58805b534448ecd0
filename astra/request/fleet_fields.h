#pragma once

#include "astra/request/form/output.h"

namespace astra {

/// SuperBench's files.
struct FleetFields : Fields {
  TextField results{this, "results,d", "FILE", "JSON Lines, a node a line"};
  TextField rules{this, "rules,r", "FILE", "SuperBench's rules, in YAML"};
};

/// The output of a command that prints a fleet's tables in one of several formats.
struct FleetOutputFields : Fields {
  TextField path{this, "output,o", "DIR", "also write what is printed to a file there"};
  Switch json{this, "json", "the same as --format json"};
  Switch help{this, "help,h", "print this help"};

  OutputFolder folder() const { return {path.value()}; }
};

}  // namespace astra
