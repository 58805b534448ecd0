#pragma once

#include <string>
#include <vector>

#include "astra/measured/fleet/fleet.h"
#include "astra/run/bench.h"
#include "astra/run/settings_parts.h"

namespace astra {

/// As nccl-tests prints it, so that its readers take it. Both placements have the same figures.
std::string nccl_table(const Bench& bench, const std::vector<BenchRow>& rows,
                       const Topology& topology, const Method& method, const Notes& notes);

std::string bench_json(const Bench& bench, const std::vector<BenchRow>& rows,
                       const Topology& topology, const Method& method, const Notes& notes);

/// SuperBench's results: a line for each node.
std::string fleet_jsonl(const Fleet& fleet);

}  // namespace astra
