#include "astra/presets/presets.h"

#include <fmt/core.h>

#include "astra/presets/profile_file.h"
#include "configs/presets.h"
#include "system/input/json/json_input.h"

namespace astra {
namespace {

constexpr int kGpuSchema = 1;

}  // namespace

bool names_json_file(std::string_view name) { return lower_case(name).ends_with(".json"); }

TextFile preset_file(std::string_view folder, std::string_view what, const std::string& name) {
  if (names_json_file(name)) return read_text_file(name);
  std::vector<std::string_view> known;
  for (const Preset& preset : built_in_presets()) {
    if (preset.folder != folder) continue;
    if (same_name(preset.name, name)) {
      return {fmt::format("configs/{}/{}.json", folder, preset.name), std::string(preset.text)};
    }
    known.push_back(preset.name);
  }
  unknown_name(what, name, known, {});
}

GpuSpec find_gpu(const std::string& name) {
  static constexpr auto kGenerations =
      std::to_array<Named<std::string_view>>({{"volta", "volta"},
                                              {"ampere", "ampere"},
                                              {"hopper", "hopper"},
                                              {"blackwell", "blackwell"},
                                              {"cdna3", "cdna3"},
                                              {"cdna4", "cdna3"}});
  const JsonValue root = JsonValue::parse(preset_file("gpus", "GPU", name));
  root.allow_schema(kGpuSchema);
  root.allow_keys({"schema", "name", "generation", "compute", "gpus_per_node", "gpus_per_rack",
                   "nvlink_bandwidth", "nic_bandwidth", "nvlink_efficiency", "nvls_efficiency",
                   "mesh", "sources"});
  const bool mesh = root.find("mesh") && root["mesh"].boolean();
  const auto rack = root.find("gpus_per_rack");
  return {.name = root["name"].text(),
          .generation = std::string(root["generation"].choice(kGenerations)),
          .gpus_per_node = root["gpus_per_node"].integer(1, 4096),
          .nvlink = root["nvlink_bandwidth"].rate(),
          .nic = root["nic_bandwidth"].rate(),
          .nvlink_efficiency = root["nvlink_efficiency"].number(0.01, 1),
          .nvls_efficiency = root[mesh ? "nvlink_efficiency" : "nvls_efficiency"].number(0.01, 1),
          .file = names_json_file(name) ? name : "",
          .mesh = mesh,
          .gpus_per_rack = rack ? rack->integer(1, 4096) : 0};
}

GpuCatalog gpu_catalog() { return {find_gpu, find_gpu("A100")}; }

Library library_for(const GpuSpec& gpu, const std::string& profile) {
  Library library = read_library(preset_file("libraries", "library", "nccl-2.30"), gpu);
  if (!gpu.transport.empty()) {
    Profile changed =
        read_profile(preset_file("transports", "transport", gpu.transport), library.profile);
    changed.name = library.profile.name;
    library.profile = changed;
  }
  if (same_name(profile, "ideal")) {
    library.profile = ideal_profile();
  } else if (!same_name(profile, "nccl")) {
    const TextFile file = read_text_file(profile);
    library.profile = read_profile(file, library.profile);
    read_profile_file(file).apply(gpu, library.profile);
  }
  return library;
}

Topology load_topology(const std::string& path, Notes& notes) {
  return read_topology(read_text_file(path, kMostLinks), gpu_catalog(), notes);
}

}  // namespace astra
