#include "workload/compute/accelerator.h"

namespace astra {
namespace {

constexpr double kMostTflops = 1e6;

void read_efficiencies(const JsonValue& compute, Accelerator& gpu) {
  read_constants(compute, kSustainedConstants, gpu);
  gpu.nominal_sustained = gpu.sustained;
  if (const auto gain = compute.find("quantised_gain")) gpu.quantised_gain = gain->number(0.5, 2);
  set_neutral(kAcceleratorConstants, gpu);
  if (const auto kernels = compute.find("kernels")) {
    kernels->allow_keys(names_in(kKernelConstants));
    read_constants(*kernels, kKernelConstants, gpu.kernels);
    gpu.gemm_efficiency = gpu.kernels.gemm * gpu.sustained;
    gpu.fp8_efficiency = gpu.kernels.fp8_gemm * gpu.sustained * gpu.quantised_gain;
    gpu.attention_efficiency = gpu.kernels.attention * gpu.sustained;
  }
  read_constants(compute, kAcceleratorConstants, gpu);
  if (compute.find("gemm_efficiency") && !compute.find("kernels")) {
    gpu.calibration_note = "the " + gpu.name +
                           R"('s file has no "kernels", so its efficiencies are used with )"
                           "common ones; if they were fitted, run `simai calibrate` again";
  }
}

}  // namespace

Precision Accelerator::supported(Precision wanted) const {
  const NumberFormat format = format_of(wanted);
  const bool has = !format.is_quantised() || (format.is_microscaled ? fp4_tflops : fp8_tflops) > 0;
  return has ? wanted : supported(format.fallback);
}

double Accelerator::peak_tflops(Precision precision) const {
  const int bits = format_of(supported(precision)).bits;
  return bits == 4 ? fp4_tflops : bits == 8 ? fp8_tflops : tflops;
}

void Accelerator::set_kernels(const KernelConstants& constants) {
  gemm_efficiency *= constants.gemm / kernels.gemm;
  fp8_efficiency *= constants.fp8_gemm / kernels.fp8_gemm;
  attention_efficiency *= constants.attention / kernels.attention;
  kernels = constants;
}

Accelerator read_accelerator(const JsonValue& gpu) {
  return read_accelerator(gpu, kSustainedConstants[0].neutral);
}

Accelerator read_accelerator(const JsonValue& gpu, double sustained) {
  const auto compute = gpu.find("compute");
  if (!compute) {
    gpu.refuse(
        "a model needs the GPU's \"compute\" figures: tflops, processors, memory and "
        "memory_bandwidth; add them, as in the presets");
  }
  std::vector<std::string_view> keys = names_in(kAcceleratorConstants);
  keys.insert(keys.end(), {"tflops", "fp8_tflops", "fp4_tflops", "processors", "memory",
                           "memory_bandwidth", "host_bandwidth", "kernels", "sustained", "borrows",
                           "host_speed", "quantised_gain", "portable_attention", "checked",
                           "checked_precisions", "source", "efficiency_source"});
  compute->allow_keys(keys);
  Accelerator accelerator{.name = gpu["name"].text(),
                          .tflops = (*compute)["tflops"].number(0.1, kMostTflops),
                          .processors = (*compute)["processors"].integer(1, 1 << 16),
                          .memory = (*compute)["memory"].size(),
                          .memory_bandwidth = (*compute)["memory_bandwidth"].rate(),
                          .sustained = sustained};
  if (const auto value = compute->find("fp8_tflops")) {
    accelerator.fp8_tflops = value->number(0, kMostTflops);
  }
  if (const auto value = compute->find("fp4_tflops")) {
    accelerator.fp4_tflops = value->number(0, kMostTflops);
    if (accelerator.fp4_tflops > 0 && accelerator.fp8_tflops == 0) {
      value->refuse(R"(a GPU with FP4 has FP8 too; add "fp8_tflops")");
    }
  }
  if (const auto value = compute->find("host_bandwidth"))
    accelerator.host_bandwidth = value->rate();
  if (const auto value = compute->find("host_speed"))
    accelerator.host_speed = value->number(0.1, 10);
  if (const auto value = compute->find("portable_attention")) {
    accelerator.portable_attention = value->number(0.1, 1);
  }
  if (const auto value = compute->find("borrows")) {
    if (compute->find("sustained")) {
      value->refuse(R"("borrows" and "sustained" are both given; keep one)");
    }
    accelerator.borrows = value->text();
  }
  if (const auto value = compute->find("checked")) accelerator.checked = value->boolean();
  if (const auto list = compute->find("checked_precisions")) {
    for (const JsonValue& item : list->items()) {
      accelerator.checked_precisions.push_back(item.choice(kPrecisions));
    }
  }
  read_efficiencies(*compute, accelerator);
  return accelerator;
}

}  // namespace astra
