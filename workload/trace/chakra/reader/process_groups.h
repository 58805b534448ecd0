#pragma once

#include <map>
#include <string>
#include <string_view>

#include "workload/trace/chakra/trace.h"

namespace astra::chakra {

/// Collects a trace's process groups by name, from wherever they are used or listed.
class GroupTable {
 public:
  explicit GroupTable(std::vector<ProcessGroup>& groups);

  /// A group's index, which is 0 for that of all ranks.
  int index_of(std::string_view name);

  /// Reads the inputs of a metadata node, if they list groups. Throws Malformed.
  void add_metadata(std::string_view inputs);
  /// Reads a JSON object of group ids to lists of ranks. It overrides the metadata.
  void add_file(const std::string& path, Notes& notes);

 private:
  std::vector<ProcessGroup>& groups_;
  std::map<std::string, int, std::less<>> indices_;
  std::string last_metadata_;
};

}  // namespace astra::chakra
