#pragma once

#include <array>
#include <string>
#include <vector>

#include "system/result/ledger.h"

namespace astra {

/// The parts of an iteration, as every report names them.
inline constexpr auto kIterationParts =
    std::to_array<Named<Cause>>({{"compute", Cause::kCompute},
                                 {"exposed TP", Cause::kTp},
                                 {"exposed CP", Cause::kCp},
                                 {"exposed EP", Cause::kEp},
                                 {"exposed DP", Cause::kDp},
                                 {"exposed DP_EP", Cause::kDpEp},
                                 {"exposed PP", Cause::kPp},
                                 {"exposed other", Cause::kOther},
                                 {"pipeline bubble", Cause::kBubble}});

/// One of those, or a wait for a worker, which is shown apart from the cause that holds it.
struct ShownPart {
  std::string name;
  Cause cause;
  Worker worker = Worker::kNone;

  Time time_in(const Ledger& ledger) const {
    if (worker != Worker::kNone) return ledger.wait_for(worker);
    return cause == Cause::kOther ? ledger[cause] - ledger.worker_wait() : ledger[cause];
  }
};

/// In the order of the causes, and then of the workers. They sum to the iteration.
inline std::vector<ShownPart> shown_parts() {
  std::vector<ShownPart> parts;
  for (const auto& [name, cause] : kIterationParts) parts.push_back({std::string(name), cause});
  for (const WorkerKind& kind : kWorkers) {
    parts.push_back({std::string("waiting for ").append(kind.awaited), Cause::kOther, kind.worker});
  }
  return parts;
}

inline constexpr std::array<std::string_view, 3> kPassNames{"fwd", "ig", "wg"};

}  // namespace astra
