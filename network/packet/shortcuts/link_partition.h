#pragma once

#include <map>
#include <optional>
#include <vector>

#include "network/packet/shortcuts/steady_state.h"
#include "network/packet/engine/packet_engine.h"

namespace astra {

/// Messages that can affect each other, with their ports and a clock of their own.
///
/// An island lags behind the rest of the simulation, and is caught up only when a message may have
/// ended or another joins. How it evolves never depends on when, or on which thread, that is done.
class Island {
 public:
  Island(const Fabric& fabric, Time now, bool skips)
      : fabric_(fabric), wire_(fabric, now), skips_(skips) {}

  const std::vector<Message*>& messages() const { return messages_; }
  Time now() const { return wire_.now; }

  /// Simulates up to `time`. A jump that reaches further is left pending.
  void catch_up(Time time);
  /// Brings the island to exactly `time`, as it must be before its messages change.
  void stop_at(Time time);
  /// No message ends before this. Throws a RunError if none can ever end.
  Time next_check(Time time) const;

  /// Adds a message that starts now. Its ports must be this island's, or unused.
  void add(Message& message);
  /// Removes a message that has been delivered, or that was never opened.
  void remove(Message& message);
  /// Hands some of its messages over, with all that is in flight. They must share no port with
  /// those that stay.
  void move_to(Island& other, const std::vector<Message*>& leaving);

 private:
  void claim_ports(const Message& message);
  void recount_buffers();
  [[noreturn]] void report_deadlock() const;

  const Fabric& fabric_;
  WireProtocol wire_;
  bool skips_;
  std::vector<Message*> messages_;
  bool changed_ = false;                     ///< Messages have come or gone since it last ran.
  std::map<int, std::int64_t> occupancies_;  ///< By switch.
  SteadyState steady_;
  std::optional<Time> jump_until_;
};

}  // namespace astra
