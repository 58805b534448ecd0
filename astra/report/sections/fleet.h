#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "astra/measured/fleet/diagnosis.h"
#include "astra/measured/fleet/fleet_summary.h"
#include "system/input/names.h"

// A fleet's results, diagnosis and summary, with SuperBench's keys and rounding.

namespace astra {

enum class FleetFormat : std::uint8_t { kJsonLines, kJson, kCsv, kMarkdown };

/// A format's first name is its files' ending.
inline constexpr auto kFleetFormats =
    std::to_array<Named<FleetFormat>>({{"jsonl", FleetFormat::kJsonLines},
                                       {"json", FleetFormat::kJson},
                                       {"csv", FleetFormat::kCsv},
                                       {"md", FleetFormat::kMarkdown},
                                       {"markdown", FleetFormat::kMarkdown}});

enum class SummaryTable : std::uint8_t { kStatistics, kOutliers, kCorrelation };

inline constexpr auto kSummaryTables =
    std::to_array<Named<SummaryTable>>({{"statistics", SummaryTable::kStatistics},
                                        {"outliers", SummaryTable::kOutliers},
                                        {"correlation", SummaryTable::kCorrelation}});

std::string fleet_jsonl(const Fleet& fleet);

/// The defective nodes, with their reasons and the figures that the rules read.
std::string defective_nodes_text(const Fleet& fleet, const Diagnosis& diagnosis,
                                 FleetFormat format);

/// Every node, with its verdict and all its values.
std::string all_nodes_text(const Fleet& fleet, const Diagnosis& diagnosis, FleetFormat format);

/// All three tables, or `only` one. CSV holds one, by default the statistics.
std::string fleet_summary_text(const Fleet& fleet, const FleetSummary& summary, FleetFormat format,
                               std::optional<SummaryTable> only);

}  // namespace astra
