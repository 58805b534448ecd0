#pragma once

#include <cstdint>
#include <memory_resource>
#include <utility>
#include <vector>

#include "system/runtime/shortcuts/code.h"
#include "system/runtime/shortcuts/compiler/routine_table.h"

namespace astra {

/// A block's code, given which streams may be busy when it starts.
struct CompiledBlock {
  static constexpr int kNone = -1;

  CompiledBlock(BlockId of, StreamSet busy, std::pmr::memory_resource* memory)
      : block(of),
        busy_before(busy),
        steps(memory),
        busy_after(busy),
        entries(memory),
        calls(memory) {}

  // These fuse what they add with the last step, where they can. `routines` may be null.
  void append(const Step& step, RoutineTable* routines);
  void append_repeated(const CompiledBlock& body, std::int64_t count, RoutineTable* routines);

  BlockId block;
  StreamSet busy_before;
  int older = kNone;  ///< The block's code for other busy streams.

  std::pmr::vector<Step> steps;
  StreamSet busy_after;
  StreamSet used = 0;
  int loop_depth = 0;

  /// What one run of it adds to the result, apart from the blocks that it calls.
  std::pmr::vector<LedgerEntry> entries;
  std::int64_t operations = 0;
  std::pmr::vector<std::pair<int, std::int64_t>> calls;
  std::int64_t runs = 0;
};

}  // namespace astra
