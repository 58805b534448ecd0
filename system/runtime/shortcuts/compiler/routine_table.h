#pragma once

#include <cstdint>
#include <vector>

#include "system/collective/operation_map.h"
#include "system/result/record.h"

namespace astra {

/// Keeps in a record, for each step that the compiler makes, the activities that it stands for.
class RoutineTable {
 public:
  explicit RoutineTable(Record& record)
      : routines_(record.routines), operations_(record.operations) {}

  int operation_id(const Operation& operation) { return operations_.id_of(operation); }

  int add(Routine routine);
  int repeated(int routine, std::int64_t count);
  /// One after the other. Neither may be used again, unless it is shared.
  int join(int first, int second);
  /// More than one step may refer to it from now on.
  void share(int routine) { shared_[routine] = true; }

 private:
  Activity call(int routine, std::int64_t count) const;

  std::vector<Routine>& routines_;
  OperationTable operations_;
  std::vector<bool> shared_;
};

}  // namespace astra
