#include "network/packet/shortcuts/link_partition.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

namespace astra {
namespace {

LinkPartition* owner_of(const PacketEvent& event) {
  const Packet& packet = event.packet;
  return packet.pair != nullptr ? packet.pair->message->partition : packet.hop->port->partition;
}

/// A paused port that `port` is waiting for: one in the next switch that holds its packets.
Port* blocker_of(const Port& port, const std::vector<Message*>& messages) {
  for (const Message* message : messages) {
    for (Port* next : message->routes->ports) {
      for (std::size_t i = 0; next->from == port.to && i < next->queue.size(); ++i) {
        if (next->queue[i].packet.hop->port == &port) return next;
      }
    }
  }
  return nullptr;
}

}  // namespace

void LinkPartition::catch_up(Time time) {
  if (std::exchange(changed_, false)) {
    recount_buffers();
    for (Message* message : messages_) {
      if (message->is_open()) continue;
      message->open(fabric_, skips_);
      for (QueuePair& pair : message->pairs) engine_.begin(pair);
    }
    if (skips_) steady_.restart(messages_, engine_.now);
  }
  while (!engine_.events.empty()) {
    if (jump_until_) {
      if (*jump_until_ > time) return;
      steady_.jump(messages_, engine_, *std::exchange(jump_until_, std::nullopt) - engine_.now,
                   fabric_);
    }
    const std::optional<Time> sample = steady_.next_sample();
    const Time until = std::min(time, sample.value_or(time));
    while (!engine_.events.empty() && engine_.events.next_time() <= until) engine_.run_next_event();
    if (!sample || *sample > time || engine_.events.empty()) return;
    engine_.now = *sample;
    const Time span = steady_.sample(messages_, engine_, fabric_);
    if (!span.is_zero()) jump_until_ = engine_.now + span;
  }
}

void LinkPartition::stop_at(Time time) {
  if (changed_ && engine_.now == time) return;
  catch_up(time);
  if (std::exchange(jump_until_, std::nullopt))
    steady_.jump(messages_, engine_, time - engine_.now, fabric_);
  engine_.now = time;
  changed_ = true;
}

Time LinkPartition::next_check(Time time) const {
  std::optional<Time> earliest;
  for (const Message* message : messages_) {
    Time end = message->earliest_end(jump_until_ ? engine_.now : time);
    if (message->is_open() && !message->is_delivered() && !changed_) {
      if (engine_.events.empty()) continue;
      end = std::max(end, jump_until_.value_or(engine_.events.next_time()));
    }
    earliest = std::min(end, earliest.value_or(end));
  }
  if (!earliest) report_deadlock();
  return std::max(time, *earliest);
}

void LinkPartition::claim_ports(const Message& message) {
  for (Port* port : message.routes->ports) port->partition = this;
}

void LinkPartition::add(Message& message) {
  message.partition = this;
  messages_.push_back(&message);
  claim_ports(message);
  for (Port* port : message.routes->ports) ++port->users;
  changed_ = true;
}

void LinkPartition::remove(Message& message) {
  std::erase(messages_, &message);
  message.partition = nullptr;
  for (Port* port : message.routes->ports) {
    if (--port->users == 0) static_cast<PortState&>(*port) = {};
    for (std::size_t left = port->senders.size(); left > 0; --left) {
      QueuePair* sender = port->senders.pop();
      if (sender->message != &message) port->senders.push(sender);
    }
  }
  engine_.events.remove_if([](const PacketEvent& event) { return owner_of(event) == nullptr; },
                           [](Time, const PacketEvent&) {});
  changed_ = true;
}

void LinkPartition::move_to(LinkPartition& other, const std::vector<Message*>& leaving) {
  for (Message* message : leaving) {
    message->partition = &other;
    other.messages_.push_back(message);
    other.claim_ports(*message);
  }
  std::erase_if(messages_, [&](const Message* message) { return message->partition != this; });
  engine_.events.remove_if(
      [&](const PacketEvent& event) { return owner_of(event) != this; },
      [&](Time when, const PacketEvent& event) { other.engine_.events.push(when, event); });
  changed_ = other.changed_ = true;
}

void LinkPartition::recount_buffers() {
  occupancies_.clear();
  for (const bool counting : {false, true}) {
    for (const Message* message : messages_) {
      for (Port* port : message->routes->ports) {
        if (!counting) {
          port->occupancy = nullptr;
        } else if (port->buffered && port->occupancy == nullptr) {
          *(port->occupancy = &occupancies_[port->from]) += port->queued_bytes;
        }
      }
    }
  }
}

void LinkPartition::report_deadlock() const {
  std::vector<const Port*> chain;
  const Port* port = nullptr;
  for (const Message* message : messages_) {
    const auto paused = std::ranges::find(message->routes->ports, true, &Port::paused);
    if (paused != message->routes->ports.end()) port = *paused;
  }
  for (; port != nullptr && std::ranges::count(chain, port) == 0;
       port = blocker_of(*port, messages_)) {
    chain.push_back(port);
  }
  if (port == nullptr)
    throw std::logic_error("packets have stopped, and no cycle of paused ports is to blame");
  std::vector<std::string> cycle;
  for (auto member = std::ranges::find(chain, port); member != chain.end(); ++member) {
    cycle.push_back(fmt::format("{}->{}", (*member)->from, (*member)->to));
  }
  throw RunError(
      fmt::format("the run cannot finish: PFC deadlock, in which each of the ports {} is paused "
                  "until the next one sends; use a window, a larger buffer, or no PFC",
                  fmt::join(cycle, ", ")));
}

}  // namespace astra
