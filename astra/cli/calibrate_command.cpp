#include <fmt/core.h>

#include <cstdint>
#include <ostream>

#include "astra/cli/commands.h"
#include "astra/cli/network_options.h"
#include "astra/cli/output_folder.h"
#include "astra/measured/runs/measurement_file.h"
#include "astra/tools/calibrate/reports.h"

namespace astra {
namespace {

constexpr std::string_view kCalibrateUsage =
    R"(Fits the constants of GPUs and software stacks to measurements, and writes a profile.json that
--profile takes. A FILE is a table of training runs or of collectives, nccl-tests output,
an AICB log, msprof's communication.json, or a folder of those.

Usage: simai calibrate FILE... [-n TOPOLOGY] [-o DIR] [options]
)";

std::vector<Measurement> read_files(const Arguments& arguments, Notes& notes) {
  if (arguments.operands().empty()) {
    throw InputError("give the measurements to fit, as in: simai calibrate RUNS.csv -o DIR");
  }
  std::optional<Topology> cluster;
  if (arguments.has("topology")) cluster = read_cluster(arguments, notes);
  NcclTestsOptions defaults{.ranks = arguments.integer("ranks", 1, kMostGpus)};
  if (const auto name = arguments.text("collective")) defaults.collective = collective_named(*name);
  std::vector<Measurement> all;
  const auto ep = arguments.integer("ep", 1, kMostGpus);
  const auto read = [&](const std::string& path) {
    for (Measurement& row : read_measurement_file(path, cluster, defaults, notes, ep)) {
      all.push_back(std::move(row));
    }
  };
  for_each_file(arguments.operands(), read, notes);
  return all;
}

void do_calibrate(const Arguments& arguments, Console& console) {
  const OutputFolder folder(arguments);
  folder.check_writable();
  const Settings settings = read_settings(arguments, {.backend = "analytical"}, console);
  if (same_name(settings.profile, "ideal")) {
    throw InputError("--profile ideal has no costs to fit; leave it out, or give a file");
  }
  const ProfileFile start = is_profile_path(settings.profile)
                                ? read_profile_file(read_text_file(settings.profile))
                                : ProfileFile{};
  CalibrationOptions options{.from_neutral = arguments.has("from-neutral")};
  options.pull = arguments.number("pull", 1e-6, 1e6).value_or(options.pull);

  const std::vector<Measurement> measurements = read_files(arguments, console.notes());
  const std::vector<Fit> fits = calibrate(measurements, settings, options, console.notes());
  const std::string written = folder.write({{"profile.json", profile_json(with_fits(start, fits))},
                                            {"calibration.csv", calibration_csv(fits)}});
  console.flush_warnings();
  console.out() << (arguments.has("json") ? calibration_json(fits)
                                          : calibration_table(fits) + written);
}

}  // namespace

Command calibrate_command() {
  const OptionGroup measurements{
      "Measurements",
      {{"topology,n", "FILE", "the cluster that they ran on, in place of what the files say of it"},
       {"collective", "NAME", "of nccl-tests output that does not say"},
       {"ranks", "N", "of nccl-tests output, or a group of msprof's, that does not say"},
       {"ep", "N", "the expert group's size, for an AICB log that does not say"}}};
  const OptionGroup fit{
      "Fit",
      {{"profile", "FILE", "start from this profile, and keep what the fit does not touch"},
       {"from-neutral", "", "start from what is assumed of an unmeasured GPU or stack"},
       {"pull", "W", "how firmly constants are held to their start (default: 0.01)"}}};
  return {kCalibrateUsage, {measurements, fit, OutputFolder::options()}, do_calibrate, SIZE_MAX};
}

}  // namespace astra
