#pragma once

#include <array>
#include <cstdint>

#include "system/input/text/names.h"

namespace astra {

/// What a rank spends a tick on. All but the first and the last are exposed communication.
enum class Cause : std::uint8_t { kCompute, kTp, kCp, kEp, kDp, kDpEp, kPp, kOther, kBubble };

inline constexpr auto kCommunicationCauses =
    std::to_array<Named<Cause>>({{"tp", Cause::kTp},
                                 {"cp", Cause::kCp},
                                 {"ep", Cause::kEp},
                                 {"dp", Cause::kDp},
                                 {"dp_ep", Cause::kDpEp},
                                 {"pp", Cause::kPp},
                                 {"other", Cause::kOther}});

}  // namespace astra
