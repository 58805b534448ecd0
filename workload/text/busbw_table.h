#pragma once

#include <map>
#include <optional>

#include "system/input/text/text_input.h"
#include "system/program/program.h"

namespace astra {

/// SimAI's busbw.yaml: the bus bandwidth of each collective on each kind of group, in GiB/s.
class BusbwTable {
 public:
  /// Reads SimAI's own form, which is not valid YAML, and clean YAML too.
  explicit BusbwTable(const TextFile& file);

  /// Throws an InputError if the table lacks the figure.
  Time time(Collective collective, Bytes size, const Communicator& group, Notes& notes) const;

 private:
  struct Entry {
    std::optional<double> bandwidth;
    int line;
  };

  std::string file_;
  std::map<std::pair<Cause, Collective>, Entry> entries_;
};

}  // namespace astra
