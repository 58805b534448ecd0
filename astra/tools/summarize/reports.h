#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "astra/measured/fleet/fleet_summary.h"
#include "astra/report/sections/fleet_format.h"

// A fleet's summary, with SuperBench's keys and rounding.

namespace astra {

enum class SummaryTable : std::uint8_t { kStatistics, kOutliers, kCorrelation };

inline constexpr auto kSummaryTables =
    std::to_array<Named<SummaryTable>>({{"statistics", SummaryTable::kStatistics},
                                        {"outliers", SummaryTable::kOutliers},
                                        {"correlation", SummaryTable::kCorrelation}});

/// All three tables, or `only` one. CSV holds one, by default the statistics.
std::string fleet_summary_text(const Fleet& fleet, const FleetSummary& summary, FleetFormat format,
                               std::optional<SummaryTable> only);

}  // namespace astra
