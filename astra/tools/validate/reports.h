#pragma once

#include <string>
#include <vector>

#include "astra/measured/runs/accuracy.h"

namespace astra {

/// A table of runs, held against our predictions.
struct Validation {
  CsvTable table;
  std::vector<Measurement> measurements;
  std::vector<Forecast> forecasts;
  Accuracy accuracy;
};

/// The table, with the predictions as further columns.
std::string validation_csv(const Validation& validation);
/// The errors by group, the rankings, and the `worst` rows.
std::string validation_table(const Validation& validation, int worst);
std::string validation_json(const Validation& validation);
/// Predicted against measured time.
std::string validation_svg(const Validation& validation);

}  // namespace astra
