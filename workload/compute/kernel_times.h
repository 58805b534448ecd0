#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "workload/compute/kernel_table.h"

namespace astra {

/// A user's measured kernels, as corrections of the model. A measured shape gets its own ratio of
/// measured to modelled time. Any other gets a mean of the ratios around it, weighted by nearness
/// in the logarithms of its sizes; that fades to 1 where the nearest is four times off.
class KernelTimes {
 public:
  KernelTimes(const std::vector<KernelRow>& rows, const Accelerator& gpu);
  /// The same corrections, of which none has been asked for yet.
  KernelTimes(const KernelTimes& other) : samples_(other.samples_) {}

  /// The factor on the model's time. Several threads may ask at once.
  double correction(const Gemm& gemm) const;
  double correction(const FusedAttention& attention, bool backward) const;

  struct Coverage {
    int asked = 0;
    int covered = 0;
    double mean_correction = 1;  ///< Geometric, of those that are covered.
  };
  /// Of the different kernels that were asked for so far.
  Coverage coverage() const;

 private:
  enum class Kind : std::uint8_t { kGemm, kGrouped, kAttention, kBackward };
  using Family = std::pair<Kind, Precision>;
  using Shape = std::array<double, 4>;  ///< In octaves.
  using Kernel = std::pair<Family, Shape>;
  struct Sample {
    Shape shape;
    double log_ratio;
  };
  using Samples = std::map<Family, std::vector<Sample>>;

  static Kernel kernel_of(const Gemm& gemm);
  static Kernel kernel_of(const FusedAttention& attention, bool backward);
  std::optional<double> interpolate(Family family, const Shape& shape) const;
  double look_up(const Kernel& kernel) const;

  std::shared_ptr<const Samples> samples_;
  mutable std::mutex mutex_;
  mutable std::map<Kernel, std::optional<double>> asked_;
};

/// Reads the tables at `paths` into `gpu.measured`.
void use_kernel_times(Accelerator& gpu, const std::vector<std::string>& paths, Notes& notes);

}  // namespace astra
