#pragma once

#include <cstdint>

#include "network/topology/topology.h"
#include "system/collective/planner.h"
#include "system/core/event_queue.h"
#include "system/result/network_log.h"

namespace astra {

/// What a backend is made from. All of it must outlive the backend.
struct BackendContext {
  const Topology& topology;
  Planner& planner;
  EventQueue& queue;
  Notes& notes;
  std::uint64_t seed = 0;
  bool exact = false;  ///< Take no shortcut.
  int threads = 1;
  Recording recording;
};

}  // namespace astra
