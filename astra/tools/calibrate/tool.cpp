#include "astra/tools/calibrate/tool.h"

#include "astra/measured/runs/measurement_file.h"
#include "astra/run/backends.h"

namespace astra {
namespace {

std::vector<Measurement> measurements_of(const CalibrateRequest& request, Notes& notes) {
  if (request.files.words.empty()) {
    throw InputError("give the measurements to fit, as in: simai calibrate RUNS.csv -o DIR");
  }
  std::optional<Topology> cluster;
  if (request.network.topology.given()) cluster = read_cluster(request.network, notes);
  const LogOptions options = request.unsaid.options();
  std::vector<Measurement> all;
  const auto read = [&](const std::string& path) {
    for (Measurement& row :
         read_measurement_file(path, cluster, options.tests, notes, options.ep)) {
      all.push_back(std::move(row));
    }
  };
  for_each_file(request.files.words, read, notes);
  return all;
}

}  // namespace

Form CalibrateRequest::form() {
  network.topology.reworded("the cluster that they ran on, in place of what the files say of it");
  unsaid.collective.reworded("of nccl-tests output that does not say");
  unsaid.ranks.reworded("of nccl-tests output, or a group of msprof's, that does not say");
  unsaid.ep.reworded("the expert group's size, for an AICB log that does not say");
  network.profile.reworded("start from this profile, and keep what the fit does not touch", "FILE");
  return {{{"Measurements", {network.topology, unsaid}},
           {"Fit", {network.profile, *this}},
           {"Output", output}},
          &files};
}

Calibration run_tool(const CalibrateRequest& request, Context& context) {
  const Settings settings =
      read_settings(request.network, context, {std::string(kAnalyticalBackend.name)});
  if (same_name(settings.profile, "ideal")) {
    throw InputError("--profile ideal has no costs to fit; leave it out, or give a file");
  }
  const ProfileFile start = is_profile_path(settings.profile)
                                ? read_profile_file(read_text_file(settings.profile))
                                : ProfileFile{};
  CalibrationOptions options{.from_neutral = request.from_neutral.given()};
  request.pull.apply_to(options.pull);
  const std::vector<Fit> fits =
      calibrate(measurements_of(request, context.notes), settings, options, context.notes);
  return {fits, with_fits(start, fits)};
}

}  // namespace astra
