#pragma once

#include <vector>

#include "system/collective/operation_map.h"
#include "system/result/record.h"
#include "system/runtime/job.h"

namespace astra {

/// Keeps, for each step that the compiler makes, the activities that were merged into it.
class RoutineBook {
 public:
  /// Lists the job's operations and their uses in `record`, which must outlive it.
  RoutineBook(const Job& job, Record& record);

  /// A collective, or the wait for one, without its times.
  Activity activity_of(Activity::Kind kind, const Operation& operation, const Communicate& op);
  int operation_id(const Operation& operation);

  int add(Routine routine);
  int repeated(int routine, std::int64_t count);
  /// One after the other. Neither may be used again, unless it is shared.
  int join(int first, int second);
  /// More than one step may refer to it from now on.
  void share(int routine) { shared_[routine] = true; }

 private:
  void list_uses(const Job& job, int stage);
  Activity call(int routine, std::int64_t count) const;

  Record& record_;
  OperationMap<int> operation_ids_;
  std::vector<bool> shared_;
};

}  // namespace astra
