#pragma once

#include <array>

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

inline constexpr std::array<std::string_view, 3> kPassNames{"fwd", "ig", "wg"};

}  // namespace astra
