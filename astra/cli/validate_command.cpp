#include <fmt/core.h>

#include <filesystem>
#include <ostream>

#include "astra/cli/commands.h"
#include "astra/cli/network_options.h"
#include "astra/cli/output_folder.h"
#include "astra/tools/validate/reports.h"

namespace astra {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kValidateUsage =
    R"(Predicts each row of a table of training runs or collectives, and prints the errors against the
times that it holds. docs/calibration.md lists the columns.

Usage: simai validate RUNS.csv [-o OUT.csv] [options]
)";

fs::path output_path(const Arguments& arguments) {
  fs::path path = arguments.text("output").value_or("results/");
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored)) return path / "validation.csv";
  if (fs::is_other(path, ignored) || path.extension() == ".svg") {
    throw InputError(fmt::format("-o is {}; name a CSV file", in_quotes(path.string())));
  }
  return path;
}

void do_validate(const Arguments& arguments, Console& console) {
  if (arguments.operands().size() != 1) {
    throw InputError("give one table of runs, as in: simai validate RUNS.csv -o OUT.csv");
  }
  const fs::path output = output_path(arguments);
  const OutputFolder folder(output.has_parent_path() ? output.parent_path() : fs::path("."));
  folder.check_writable();
  const Settings settings = read_settings(arguments, {.backend = "analytical"}, console);
  const int worst = arguments.integer("worst", 0, 1 << 30).value_or(10);
  Notes& notes = console.notes();

  Validation validation{read_run_table(read_text_file(arguments.operands()[0]), notes)};
  validation.measurements = read_measurements(validation.table, notes);
  validation.forecasts = replay_all(validation.measurements, settings, notes);
  validation.accuracy = accuracy_of(validation.measurements, validation.forecasts);

  std::vector<OutputFile> files{{output.filename(), validation_csv(validation)}};
  if (arguments.has("plot")) {
    files.push_back({output.filename().replace_extension("svg"), validation_svg(validation)});
  }
  const std::string written = folder.write(files);
  console.flush_warnings();
  console.out() << (arguments.has("json") ? validation_json(validation)
                                          : validation_table(validation, worst) + written);
}

}  // namespace

Command validate_command() {
  const OptionGroup prediction{
      "Prediction",
      {{"profile", "NAME", "the constants: nccl (the presets), ideal or a file from calibrate"},
       {"backend", "NAME", "analytical (the default), flow, packet or ns3"}}};
  const OptionGroup output{
      "Output",
      {{"output,o", "FILE", "the table with its predictions (default: results/validation.csv)"},
       {"plot", "", "also draw predicted against measured, as an SVG file beside it"},
       {"worst", "N", "how many of the worst rows to print (default: 10)"},
       {"json", "", "print JSON in place of the table"},
       {"help,h", "", "print this help"}}};
  return {kValidateUsage, {prediction, output}, do_validate, 1};
}

}  // namespace astra
