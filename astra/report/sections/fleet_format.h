#pragma once

#include <array>
#include <cstdint>

#include "system/input/names.h"

namespace astra {

/// The forms in which SuperBench writes a diagnosis or a summary.
enum class FleetFormat : std::uint8_t { kJsonLines, kJson, kCsv, kMarkdown };

/// A format's first name is its files' ending.
inline constexpr auto kFleetFormats =
    std::to_array<Named<FleetFormat>>({{"jsonl", FleetFormat::kJsonLines},
                                       {"json", FleetFormat::kJson},
                                       {"csv", FleetFormat::kCsv},
                                       {"md", FleetFormat::kMarkdown},
                                       {"markdown", FleetFormat::kMarkdown}});

}  // namespace astra
