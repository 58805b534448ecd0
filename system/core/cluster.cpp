#include "system/core/cluster.h"

#include <algorithm>
#include <utility>

namespace astra {

GpuList::GpuList(std::vector<GpuId> gpus) {
  if (!gpus.empty()) gpus_ = std::make_shared<const std::vector<GpuId>>(std::move(gpus));
}

int GpuList::place_of(GpuId gpu) const {
  return static_cast<int>(std::find(data(), data() + size(), gpu) - data());
}

std::strong_ordering GpuList::compare_with(const GpuList& other) const {
  return empty() || other.empty() ? size() <=> other.size() : *gpus_ <=> *other.gpus_;
}

Placement Placement::on(std::vector<GpuId> gpus) {
  const auto skips = [](GpuId gpu, GpuId next) { return next != gpu + 1; };
  if (std::ranges::adjacent_find(gpus, skips) != gpus.end()) return {0, GpuList(std::move(gpus))};
  return {gpus.empty() ? 0 : gpus[0]};
}

}  // namespace astra
