#include "astra/tools/validate/tool.h"

#include <fmt/core.h>

#include "astra/run/backends.h"

namespace astra {

Form ValidateRequest::form() {
  return {{{"Prediction",
            {network.profile.reworded(
                 "the constants: nccl (the presets), ideal or a file from calibrate"),
             network.backend.reworded("analytical (the default), flow, packet or ns3")}},
           {"Output", {*this, output.json, output.help}}},
          &table};
}

std::filesystem::path ValidateRequest::csv_path() const {
  std::filesystem::path path = csv.value();
  std::error_code ignored;
  if (!path.has_filename() || is_directory(path, ignored)) return path / "validation.csv";
  if (is_other(path, ignored) || path.extension() == ".svg") {
    throw InputError(fmt::format("-o is {}; name a CSV file", in_quotes(path.string())));
  }
  return path;
}

OutputFolder ValidateRequest::folder() const {
  const std::filesystem::path path = csv_path();
  OutputFolder folder{path.has_parent_path() ? path.parent_path() : "."};
  folder.check_writable();
  return folder;
}

Validation run_tool(const ValidateRequest& request, Context& context) {
  if (request.table.words.empty()) {
    throw InputError("give one table of runs, as in: simai validate RUNS.csv -o OUT.csv");
  }
  const Settings settings =
      read_settings(request.network, context, {std::string(kAnalyticalBackend.name)});
  request.worst.check();
  Notes& notes = context.notes;
  Validation validation{read_run_table(read_text_file(request.table.words[0]), notes)};
  validation.measurements = read_measurements(validation.table, notes);
  validation.forecasts = replay_all(validation.measurements, settings, notes);
  validation.accuracy = accuracy_of(validation.measurements, validation.forecasts);
  return validation;
}

}  // namespace astra
