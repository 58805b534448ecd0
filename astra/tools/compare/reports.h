#pragma once

#include <string>
#include <vector>

#include "astra/run/goodput/goodput.h"
#include "astra/run/variants.h"

namespace astra {

/// All that the reports of a comparison are made from.
struct Comparison {
  std::vector<Variant> variants;
  std::vector<VariantResult> results;
  const Notes& notes;
  /// Empty unless whole runs were asked for; then absent for a variant that cannot finish.
  std::vector<std::optional<Goodput>> goodputs;
  /// How many variants in a row are the jobs of one run. The first run's are the baselines.
  std::size_t jobs = 1;
};

std::string comparison_table(const Comparison& comparison);
std::string comparison_json(const Comparison& comparison);
std::string comparison_page(const Comparison& comparison);
/// A line for each run.
std::string comparison_csv(const Comparison& comparison);

}  // namespace astra
