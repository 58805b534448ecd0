#pragma once

#include <filesystem>

#include <string>
#include <vector>
#include "astra/measured/runs/accuracy.h"
#include "astra/request/form/tool.h"
#include "astra/request/network_fields.h"

namespace astra {

struct ValidateRequest : Fields {
  static constexpr std::string_view kUsage =
      R"(Predicts each row of a table of training runs, collectives or kernels, and prints the errors
against the times that it holds. docs/calibration.md lists the columns.

Usage: simai validate RUNS.csv [-o OUT.csv] [options]
)";

  Operands table{1};
  TextField csv{this, "output,o", "FILE",
                "the table with its predictions (default: results/validation.csv)", "results/"};
  TextField gpu{this, "gpu", "NAME", "that a table of kernels is of (default: as its name says)"};
  Switch plot{this, "plot", "also draw predicted against measured, as an SVG file beside it"};
  Field<int> worst{
      this, "worst", "N", "how many of the worst rows to print (default: 10)", whole(0, 1 << 30),
      10};

  NetworkFields network;
  OutputFields output;

  Form form();
  std::filesystem::path csv_path() const;
  OutputFolder folder() const;
};

/// A table of runs, held against our predictions.
struct Validation {
  CsvTable table;
  std::vector<Measurement> measurements;
  std::vector<Forecast> forecasts;
  Accuracy accuracy;
};

Validation run_tool(const ValidateRequest& request, Context& context);
Reports reports_of(const ValidateRequest& request, const Validation& validation, Notes& notes);

/// The table, with the predictions as further columns.
std::string validation_csv(const Validation& validation);

}  // namespace astra
