#pragma once

#include <string>
#include <vector>

namespace astra {

/// The processes that share a sweep. This one is a process by itself.
class Team {
 public:
  virtual ~Team() = default;

  virtual int size() const { return 1; }
  virtual int member() const { return 0; }
  /// Every member calls it, and gets what each gave, in their order.
  virtual std::vector<std::string> exchange(const std::string& mine) { return {mine}; }

  /// Only the leader writes files.
  bool leads() const { return member() == 0; }
};

}  // namespace astra
