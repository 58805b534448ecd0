#pragma once

#include <string>

#include "astra/job/model_job.h"

namespace astra {

struct Explanation;
struct Goodput;
class LinkUsage;

/// All that the reports of one run are made from.
struct Report {
  std::string name;  ///< Of the run, for EndToEnd.csv.
  std::string workload;
  double compute_scale;
  const Outcome& outcome;
  const Topology* topology;  ///< Null for the closed form, which has no network.
  const Settings& settings;
  const Notes& notes;
  const ModelJob* model = nullptr;  ///< Null for any other job, as is the prediction.
  const Prediction* prediction = nullptr;
  const LinkUsage* links = nullptr;  ///< Null where the links' loads were not worked out.
  const Explanation* explanation = nullptr;
  const Goodput* goodput = nullptr;  ///< Of the whole run, if that was asked for.

  bool is_formula() const { return outcome.schedule == kFormula; }
  std::string backend() const { return topology != nullptr ? settings.backend : "closed-form"; }
};

std::string summary_json(const Report& report);
/// SimAI's layout: its ns-3 mode's, or its closed form's shorter one.
std::string end_to_end_csv(const Report& report);
std::string terminal_table(const Report& report);

}  // namespace astra
