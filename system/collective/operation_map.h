#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <unordered_map>
#include <vector>

#include "system/collective/operation.h"

namespace astra {

struct OperationHash {
  std::size_t operator()(const Operation& operation) const noexcept {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const auto& [place, count, stride, size, listed] = operation.groups;
    const GpuId first = listed.empty() ? place : listed.data()[place];
    auto hash = static_cast<std::uint64_t>(operation.size.count());
    for (const int part :
         {static_cast<int>(operation.collective), first, count, stride, size, operation.stream}) {
      hash = hash * kGoldenRatio + static_cast<unsigned>(part);
    }
    return hash;
  }
};

/// For looking up only: its order means nothing.
template <class Value>
using OperationMap = std::unordered_map<Operation, Value, OperationHash>;

/// Numbers operations by their place in a list, which it extends and which must outlive it.
class OperationTable {
 public:
  explicit OperationTable(std::vector<Operation>& list) : list_(list) {
    for (const Operation& operation : list) ids_.emplace(operation, ids_.size());
  }

  int id_of(const Operation& operation) {
    const auto [entry, is_new] = ids_.try_emplace(operation, static_cast<int>(list_.size()));
    if (is_new) list_.push_back(operation);
    return entry->second;
  }

 private:
  std::vector<Operation>& list_;
  OperationMap<int> ids_;
};

}  // namespace astra
