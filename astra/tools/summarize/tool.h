#pragma once

#include <array>
#include <cstdint>
#include "astra/measured/fleet/fleet_summary.h"
#include "astra/report/sections/fleet_format.h"

namespace astra {

enum class SummaryTable : std::uint8_t { kStatistics, kOutliers, kCorrelation };

inline constexpr auto kSummaryTables =
    std::to_array<Named<SummaryTable>>({{"statistics", SummaryTable::kStatistics},
                                        {"outliers", SummaryTable::kOutliers},
                                        {"correlation", SummaryTable::kCorrelation}});

struct SummarizeRequest : Fields {
  static constexpr std::string_view kUsage =
      R"(Prints the statistics of a fleet's SuperBench results by rule, its outliers, and how its
metrics correlate.

Usage: simai summarize -d RESULTS.jsonl -r RULES.yaml [options]
)";

  Field<FleetFormat> format{this,
                            "format",
                            "NAME",
                            "md (the default), json, jsonl or csv",
                            one_of(kFleetFormats, "format"),
                            FleetFormat::kMarkdown};
  Field<SummaryTable> table{this, "table", "NAME",
                            "only statistics (the default for csv), outliers or correlation",
                            one_of(kSummaryTables, "table")};

  FleetFields input;
  FleetOutputFields output;

  Form form() { return {{{"Input", input}, {"Output", {*this, output}}}}; }
  OutputFolder folder() const { return output.folder(); }
};

struct SummarizeResult {
  FleetFormat format;
  Fleet fleet;
  FleetSummary summary;
};

SummarizeResult run_tool(const SummarizeRequest& request, Context& context);
Reports reports_of(const SummarizeRequest& request, const SummarizeResult& result, Notes& notes);

}  // namespace astra
