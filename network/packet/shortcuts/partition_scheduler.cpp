#include "network/packet/shortcuts/partition_scheduler.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <utility>

#include "system/core/hash.h"
#include "system/core/threads.h"

namespace astra {
namespace {

/// An island that lags less than this has too little to do to be worth waking threads for.
constexpr Time kLagForThreads = microseconds(20);

/// The switches whose buffers a circuit uses, each once.
std::vector<int> switches_of(const Circuit& circuit) {
  std::vector<int> switches;
  for (const Port* port : circuit.ports) {
    if (port->buffered) switches.push_back(port->from);
  }
  std::ranges::sort(switches);
  switches.erase(std::unique(switches.begin(), switches.end()), switches.end());
  return switches;
}

/// The messages in sets that share nothing with each other, the largest first.
std::vector<std::vector<Message*>> partition(const std::vector<Message*>& messages,
                                             bool by_switch) {
  boost::disjoint_sets_with_storage<> sets(messages.size());
  std::unordered_map<int, std::size_t> first_users;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    for (const Port* port : messages[i]->circuit->ports) {
      const bool whole_switch = by_switch && port->buffered;
      if (!whole_switch && port->users == 1) continue;
      sets.union_set(
          i,
          first_users.try_emplace(whole_switch ? -1 - port->from : port->index, i).first->second);
    }
  }
  std::map<std::size_t, std::vector<Message*>> by_root;
  for (std::size_t i = 0; i < messages.size(); ++i)
    by_root[sets.find_set(i)].push_back(messages[i]);
  std::vector<std::vector<Message*>> parts;
  for (auto& [root, part] : by_root) parts.push_back(std::move(part));
  std::stable_sort(parts.begin(), parts.end(),
                   [](const auto& a, const auto& b) { return a.size() > b.size(); });
  return parts;
}

}  // namespace

Archipelago::Archipelago(const Fabric& fabric, const BackendContext& context)
    : fabric_(fabric), queue_(context.queue), exact_(context.exact), threads_(context.threads) {}

Archipelago::Slot& Archipelago::new_slot() {
  auto& slot = slots_[++next_id_] =
      std::make_unique<Slot>(Slot{Island(fabric_, queue_.now(), !exact_)});
  ids_[&slot->island] = next_id_;
  return *slot;
}

void Archipelago::erase(const Island& island) {
  checks_.erase(slot_of(&island).check);
  slots_.erase(ids_.extract(&island).mapped());
}

std::vector<Island*> Archipelago::islands_touching(const Circuit& circuit) const {
  std::vector<Island*> islands;
  const auto note = [&](Island* island) {
    if (island != nullptr && std::ranges::count(islands, island) == 0) islands.push_back(island);
  };
  for (const Port* port : circuit.ports) {
    note(port->island);
    if (port->buffered && port->from < std::ssize(switch_users_) &&
        !switch_users_[port->from].empty()) {
      note(switch_users_[port->from][0]->island);
    }
  }
  return islands;
}

void Archipelago::send(const Circuit& circuit, Bytes size, EventHandler& done,
                       std::uint64_t token) {
  const Time now = queue_.now();
  const std::vector<Island*> islands = islands_touching(circuit);
  for (Island* island : islands) island->stop_at(now);
  const auto weight = [](const Island* island) { return island->messages().size(); };
  Slot& slot = islands.empty() ? new_slot() : slot_of(std::ranges::max(islands, {}, weight));
  for (Island* island : islands) {
    if (island == &slot.island) continue;
    island->move_to(slot.island, std::vector(island->messages()));
    erase(*island);
  }

  auto sent = std::make_unique<Sent>(Sent{{&circuit, size, now}, &done, token});
  Message& message = sent->message;
  sent_[&message] = std::move(sent);
  slot.island.add(message);
  slot.remembered = nullptr;
  for (const int device : exact_ ? switches_of(circuit) : std::vector<int>()) {
    if (device >= std::ssize(switch_users_)) switch_users_.resize(device + 1);
    switch_users_[device].push_back(&message);
  }
  // One look after all of this tick's messages have joined is cheaper than one for each.
  schedule_check(slot, islands.empty() ? slot.island.next_check(now) : now);
}

void Archipelago::schedule_check(Slot& slot, Time when) {
  checks_.erase(slot.check);
  checks_[slot.check = ++next_id_] = &slot;
  queue_.schedule(when, check_, slot.check);
}

void Archipelago::check(std::uint64_t number) {
  const auto found = checks_.find(number);
  if (found == checks_.end()) return;
  Slot& slot = *found->second;
  Island& island = slot.island;
  const Time now = queue_.now();

  Message& first = *island.messages()[0];
  if (slot.remembered == nullptr && may_remember(island)) {
    island.remove(first);
    slot.remembered = &outcome_alone(*first.circuit, first.size);
    island.add(first);
    schedule_check(slot, std::max(now, first.start + slot.remembered->duration));
    return;
  }
  if (slot.remembered == nullptr) {
    if (threads_ > 1 && now - island.now() > kLagForThreads) catch_up_all();
    island.catch_up(now);
  }

  const std::vector<std::unique_ptr<Sent>> ended = take_ended(slot);
  if (island.messages().empty()) {
    erase(island);
  } else {
    if (!ended.empty()) split(slot);
    schedule_check(slot, island.next_check(now));
  }
  for (const auto& sent : ended) sent->done->on_event(sent->token);
}

bool Archipelago::may_remember(const Island& island) const {
  if (exact_ || fabric_.recording.any() || island.messages().size() != 1) return false;
  // What a lossy link drops is no part of a circuit's shape, and may change with the time.
  const Message& message = *island.messages()[0];
  return !message.is_open() && !message.circuit->lossy;
}

/// Every island will have to get this far, so they may as well do it side by side.
void Archipelago::catch_up_all() {
  const Time now = queue_.now();
  std::vector<Island*> lagging;
  for (const auto& [id, slot] : slots_) {
    if (slot->island.now() < now && !may_remember(slot->island)) lagging.push_back(&slot->island);
  }
  if (lagging.size() < 2) return;
  in_parallel(lagging.size(), threads_, [&](std::size_t i) { lagging[i]->catch_up(now); });
}

std::vector<std::unique_ptr<Archipelago::Sent>> Archipelago::take_ended(Slot& slot) {
  std::vector<std::unique_ptr<Sent>> ended;
  for (Message* message : slot.island.messages()) {
    if (slot.remembered != nullptr || (message->is_delivered() && message->end <= queue_.now())) {
      ended.push_back(std::move(sent_.extract(message).mapped()));
    }
  }
  if (slot.remembered != nullptr) {
    PacketCounters& counters = ended[0]->message.counters = slot.remembered->counters;
    if (std::exchange(slot.remembered->counted, true)) {
      counters.remembered =
          std::exchange(counters.simulated, 0) + std::exchange(counters.skipped, 0);
    }
  } else if (!ended.empty()) {
    slot.island.stop_at(queue_.now());
  }
  for (const auto& sent : ended) {
    Message& message = sent->message;
    slot.island.remove(message);
    *log_.packets += message.counters;
    if (fabric_.recording.flows) record_flows(message);
    for (const int device : exact_ ? switches_of(*message.circuit) : std::vector<int>()) {
      std::erase(switch_users_[device], &message);
    }
  }
  return ended;
}

void Archipelago::split(Slot& slot) {
  const auto parts = partition(slot.island.messages(), exact_);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    Slot& other = new_slot();
    slot.island.move_to(other.island, parts[i]);
    schedule_check(other, other.island.next_check(queue_.now()));
  }
}

Archipelago::Outcome& Archipelago::outcome_alone(const Circuit& circuit, Bytes size) {
  // An outcome that chance had a part in holds only for the very same connections.
  const std::uint64_t like = hash_of(circuit.shape, size.count());
  const std::uint64_t same = hash_of(like, circuit.id);
  for (const std::uint64_t key : {like, same}) {
    if (const auto found = outcomes_.find(key); found != outcomes_.end()) return found->second;
  }
  Message message{&circuit, size};
  Island island(fabric_, Time(), !exact_);
  island.add(message);
  for (Time time; !message.is_delivered();) island.catch_up(time = island.next_check(time));
  island.remove(message);
  return outcomes_[message.drew_at_random || circuit.forks ? same : like] = {
             message.end - message.start, message.counters};
}

void Archipelago::record_flows(const Message& message) {
  for (const QueuePair& pair : message.pairs) {
    if (pair.flow->nvlink) continue;
    Time slowest_hop;
    std::uint32_t choices = 1;
    for (const Way* way = pair.first_way; way != nullptr; way = way->onward) {
      slowest_hop = std::max(slowest_hop, way->port->time_to_send(pair.wire_size) / choices);
      choices = way->choices;
    }
    log_.flows.push_back({{pair.flow->source, pair.flow->destination,
                           Bytes(pair.payload) * pair.packets, message.start},
                          pair.finished.value_or(message.end),
                          slowest_hop * (pair.packets - 1) + pair.one_way + pair.ack_delay});
  }
}

}  // namespace astra
