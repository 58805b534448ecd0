#pragma once

#include <string>
#include <vector>

#include "astra/run/bench.h"

namespace astra {

/// As nccl-tests prints it, so that its readers take it. Both placements have the same figures.
std::string nccl_table(const Bench& bench, const std::vector<BenchRow>& rows,
                       const Topology& topology, const Settings& settings, const Notes& notes);

std::string bench_json(const Bench& bench, const std::vector<BenchRow>& rows,
                       const Topology& topology, const Settings& settings, const Notes& notes);

}  // namespace astra
