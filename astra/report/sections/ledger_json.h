#pragma once

#include <nlohmann/json.hpp>

#include "system/result/ledger.h"

namespace astra {

inline void add_ledger(nlohmann::ordered_json& object, const Ledger& ledger) {
  object["compute_us"] = in_microseconds(ledger[Cause::kCompute]);
  object["bubble_us"] = in_microseconds(ledger[Cause::kBubble]);
  for (const auto& [name, cause] : kCommunicationCauses) {
    object["exposed_us"][std::string(name)] = in_microseconds(ledger[cause]);
  }
  object["peer_wait_us"] = in_microseconds(ledger.peer_wait());
  for (const WorkerKind& kind : kWorkers) {
    object[std::string(kind.name) + "_wait_us"] = in_microseconds(ledger.wait_for(kind.worker));
  }
}

}  // namespace astra
