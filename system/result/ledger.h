#pragma once

#include <array>
#include <cstdint>
#include <numeric>

#include "system/core/units.h"
#include "system/program/cause.h"
#include "system/program/worker.h"

namespace astra {

/// One rank's iteration, each tick under exactly one cause.
class Ledger {
 public:
  Time& operator[](Cause cause) { return parts_[static_cast<std::size_t>(cause)]; }
  Time operator[](Cause cause) const { return parts_[static_cast<std::size_t>(cause)]; }
  Time total() const { return std::accumulate(parts_.begin(), parts_.end(), Time()); }

  /// The part of the exposed time that passed before a collective's last rank had arrived.
  Time& peer_wait() { return peer_wait_; }
  Time peer_wait() const { return peer_wait_; }

  /// The part of the exposed time that went to waiting for a worker, and is no communication.
  Time& wait_for(Worker worker) { return worker_waits_[index_of(worker)]; }
  Time wait_for(Worker worker) const { return worker_waits_[index_of(worker)]; }
  Time worker_wait() const {
    return std::accumulate(worker_waits_.begin(), worker_waits_.end(), Time());
  }

  Ledger& operator+=(const Ledger& other) {
    for (std::size_t i = 0; i < parts_.size(); ++i) parts_[i] += other.parts_[i];
    peer_wait_ += other.peer_wait_;
    for (const WorkerKind& kind : kWorkers) wait_for(kind.worker) += other.wait_for(kind.worker);
    return *this;
  }
  Ledger operator*(std::int64_t times) const {
    Ledger product = *this;
    for (Time& part : product.parts_) part = part * times;
    product.peer_wait_ = peer_wait_ * times;
    for (Time& wait : product.worker_waits_) wait = wait * times;
    return product;
  }

 private:
  std::array<Time, static_cast<std::size_t>(Cause::kBubble) + 1> parts_;
  Time peer_wait_;
  std::array<Time, kWorkers.size()> worker_waits_;
};

}  // namespace astra
