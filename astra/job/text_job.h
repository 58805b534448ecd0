#pragma once

#include <optional>
#include <string>

#include "astra/run/simulate.h"
#include "workload/text/busbw_table.h"
#include "workload/text/grouping.h"
#include "workload/text/overlap.h"

namespace astra {

inline constexpr std::string_view kFormula = "formula";

struct TextJobOptions {
  std::optional<int> gpus;  ///< For a workload that gives no count.
  std::string schedule;     ///< A pipeline schedule, kFormula, or empty for the file's own.
  std::optional<int> chunks;
  double compute_scale = 1;
  Overlap overlap;
};

/// A result, with what was run to get it.
struct Outcome {
  Result result;
  Degrees degrees;
  std::string schedule;  ///< "none" without a pipeline.
  int chunks = 1;
  int micro_batches = 1;
};

Outcome run_text_job(TextWorkload workload, const Topology& topology, const TextJobOptions& options,
                     const Settings& settings, Notes& notes);

/// The program that `run_text_job` simulates. Throws an InputError for the formula.
Program lower_text_job(TextWorkload workload, const ClusterShape& cluster,
                       const TextJobOptions& options, Notes& notes);

/// SimAI's closed form with its table of bus bandwidths, and no network.
Outcome run_closed_form(TextWorkload workload, const BusbwTable& table, int gpus_per_node,
                        const TextJobOptions& options, Notes& notes);

/// The workload's `all_gpus`, else `given`, else `otherwise`.
int job_size(const TextWorkload& workload, std::optional<int> given, std::optional<int> otherwise,
             Notes& notes);

}  // namespace astra
