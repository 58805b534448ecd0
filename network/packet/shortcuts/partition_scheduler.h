#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "network/packet/shortcuts/link_partition.h"
#include "system/core/event_queue.h"

namespace astra {

/// Keeps the messages in flight sorted into islands, and ends each on time.
///
/// Messages share an island if they share a port. In an exact run they also do if they share a
/// switch; otherwise an island sees only its own packets in a switch's buffer.
///
/// A message that has an island to itself need not be simulated if its like has been: it ends at
/// the remembered time. Should another join it before that, it is simulated from its start.
class Archipelago {
 public:
  Archipelago(const Fabric& fabric, const BackendContext& context);

  /// Starts a message now, and calls `done` with `token` at its end.
  void send(const Circuit& circuit, Bytes size, EventHandler& done, std::uint64_t token);

  /// How long a message takes by itself. No other may be using its ports.
  Time time_alone(const Circuit& circuit, Bytes size) {
    return outcome_alone(circuit, size).duration;
  }

  NetworkLog take_log() { return std::move(log_); }

 private:
  struct Sent {
    Message message;
    EventHandler* done;
    std::uint64_t token;
  };

  struct Outcome {
    Time duration;
    PacketCounters counters;
    bool counted = false;  ///< Its packets have gone into the log as simulated.
  };

  struct Slot {
    Island island;
    std::uint64_t check = 0;        ///< The number of its one pending check.
    Outcome* remembered = nullptr;  ///< Set while its only message is left to end unsimulated.
  };

  Slot& new_slot();
  Slot& slot_of(const Island* island) { return *slots_.at(ids_.at(island)); }
  void erase(const Island& island);
  std::vector<Island*> islands_touching(const Circuit& circuit) const;
  void schedule_check(Slot& slot, Time when);
  void check(std::uint64_t number);
  bool may_remember(const Island& island) const;
  void catch_up_all();
  std::vector<std::unique_ptr<Sent>> take_ended(Slot& slot);
  void split(Slot& slot);
  Outcome& outcome_alone(const Circuit& circuit, Bytes size);
  void record_flows(const Message& message);

  const Fabric& fabric_;
  EventQueue& queue_;
  bool exact_;
  int threads_;
  std::uint64_t next_id_ = 0;
  std::map<std::uint64_t, std::unique_ptr<Slot>> slots_;
  // These are only looked up in, so their order by address or hash shows nowhere.
  std::unordered_map<const Island*, std::uint64_t> ids_;
  std::unordered_map<const Message*, std::unique_ptr<Sent>> sent_;
  std::unordered_map<std::uint64_t, Outcome> outcomes_;
  std::unordered_map<std::uint64_t, Slot*> checks_;
  std::vector<std::vector<const Message*>> switch_users_;  ///< By device, in an exact run.
  NetworkLog log_{.packets = PacketCounters()};

  MethodHandler<Archipelago, &Archipelago::check> check_{*this};
};

}  // namespace astra
