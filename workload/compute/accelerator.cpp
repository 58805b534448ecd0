#include "workload/compute/accelerator.h"

namespace astra {

Precision Accelerator::supported(Precision wanted) const {
  return format_of(wanted).is_quantised() && fp8_tflops == 0 ? Precision::kBf16 : wanted;
}

double Accelerator::peak_tflops(Precision precision) const {
  return format_of(supported(precision)).is_quantised() ? fp8_tflops : tflops;
}

Accelerator read_accelerator(const JsonValue& gpu) {
  const auto compute = gpu.find("compute");
  if (!compute) {
    gpu.refuse(
        "a model needs the GPU's \"compute\" figures: tflops, processors, memory and "
        "memory_bandwidth; add them, as in the presets");
  }
  std::vector<std::string_view> keys = names_in(kAcceleratorConstants);
  keys.insert(keys.end(), {"tflops", "fp8_tflops", "processors", "memory", "memory_bandwidth",
                           "checked", "source", "efficiency_source"});
  compute->allow_keys(keys);
  Accelerator accelerator{.name = gpu["name"].text(),
                          .tflops = (*compute)["tflops"].number(0.1, 1e6),
                          .processors = (*compute)["processors"].integer(1, 1 << 16),
                          .memory = (*compute)["memory"].size(),
                          .memory_bandwidth = (*compute)["memory_bandwidth"].rate()};
  if (const auto value = compute->find("fp8_tflops"))
    accelerator.fp8_tflops = value->number(0, 1e6);
  if (const auto value = compute->find("checked")) accelerator.checked = value->boolean();
  set_neutral(kAcceleratorConstants, accelerator);
  read_constants(*compute, kAcceleratorConstants, accelerator);
  return accelerator;
}

}  // namespace astra
