#pragma once

#include <algorithm>
#include <array>
#include <boost/circular_buffer.hpp>
#include <cstdint>
#include <vector>

#include "network/packet/switch/port.h"
#include "system/core/event_key.h"
#include "system/core/memory.h"

namespace astra {

struct PacketEvent {
  enum class Kind : std::uint8_t {
    kArrival,  ///< The packet reaches the far end of the port that it came by.
    kAck,      ///< News of the packet reaches its sender; `number` is the next one expected.
    kPaced,    ///< The packet's pair may send again.
    kTimer,    ///< The packet's pair looks whether it has timed out.
    kService,  ///< The port of the packet's hop is free.
    kPause,
    kResume,
  };

  Packet packet;
  Kind kind;
  bool nack = false;
  bool cnp = false;
};

/// One partition's events, by time and then by the order in which they were added.
///
/// Most events lie one of a few fixed delays ahead: a packet's time on a link, or an
/// acknowledgement's on its path. Those of one delay are in order as they come, so each such delay
/// gets a lane that is a plain queue, and only the other events pay for a heap.
class PacketEvents {
 public:
  bool empty() const { return heads_[first_] == kNone; }
  Time next_time() const { return event_time(heads_[first_]); }

  void push(Time when, const PacketEvent& event) {
    heap_.push_back({key_at(when), event});
    std::push_heap(heap_.begin(), heap_.end(), Later{});
    set_head(0, heap_.front().key);
  }

  /// For a `delay` that many events share. `now` must never go back.
  void push_after(Time now, Time delay, const PacketEvent& event) {
    std::size_t index = 1;
    while (index < used_ && delays_[index] != delay) ++index;
    if (index == used_) index = open_lane(delay);
    if (index == 0) return push(now + delay, event);
    Lane& lane = lanes_[index];
    if (lane.full()) lane.set_capacity(2 * lane.capacity() + 16);
    const EventKey key = key_at(now + delay);
    if (lane.empty()) set_head(index, key);
    lane.push_back({key, event});
  }

  PacketEvent pop() {
    PacketEvent event;
    if (first_ == 0) {
      std::pop_heap(heap_.begin(), heap_.end(), Later{});
      event = heap_.back().event;
      heap_.pop_back();
      heads_[0] = heap_.empty() ? kNone : heap_.front().key;
    } else {
      Lane& lane = lanes_[first_];
      event = lane.front().event;
      lane.pop_front();
      if (lane.size() > kFetchAhead) {
        fetch(&lane[kFetchAhead]);
        const Packet& soon = lane[kFetchAhead / 2].event.packet;
        fetch(soon.hop);
        fetch(soon.pair);
      }
      heads_[first_] = lane.empty() ? kNone : lane.front().key;
    }
    find_first();
    return event;
  }

  void postpone_all(Time delay) {
    const auto postpone = [&](Entry& entry) {
      entry.key = event_key(event_time(entry.key) + delay, event_sequence(entry.key));
    };
    std::ranges::for_each(heap_, postpone);
    for (Lane& lane : lanes_) std::for_each(lane.begin(), lane.end(), postpone);
    refresh_heads();
  }

  /// Takes out the events that `leaves`, and hands them to `take(time, event)` in order.
  template <class Leaves, class Take>
  void remove_if(const Leaves& leaves, const Take& take) {
    std::vector<Entry> gone;
    const auto goes = [&](const Entry& entry) {
      if (!leaves(entry.event)) return false;
      gone.push_back(entry);
      return true;
    };
    std::erase_if(heap_, goes);
    std::make_heap(heap_.begin(), heap_.end(), Later{});
    for (Lane& lane : lanes_)
      lane.erase(std::remove_if(lane.begin(), lane.end(), goes), lane.end());
    refresh_heads();
    std::ranges::sort(gone, {}, &Entry::key);
    for (const Entry& entry : gone) take(event_time(entry.key), entry.event);
  }

 private:
  static constexpr EventKey kNone = ~EventKey{0};
  static constexpr std::size_t kSources = 16;  ///< The heap is number 0, and the lanes follow.

  static constexpr std::size_t kFetchAhead = 8;

  struct Entry {
    EventKey key;
    PacketEvent event;
  };
  struct Later {
    bool operator()(const Entry& a, const Entry& b) const { return a.key > b.key; }
  };
  using Lane = boost::circular_buffer<Entry>;

  EventKey key_at(Time when) { return event_key(when, ++sequence_); }

  void set_head(std::size_t source, EventKey key) {
    if (key < heads_[first_]) first_ = source;
    heads_[source] = key;
  }

  void find_first() {
    std::size_t first = 0;
    EventKey least = heads_[0];
    for (std::size_t source = 1; source < used_; ++source) {
      const bool earlier = heads_[source] < least;
      least = earlier ? heads_[source] : least;
      first = earlier ? source : first;
    }
    first_ = first;
  }

  void refresh_heads() {
    heads_[0] = heap_.empty() ? kNone : heap_.front().key;
    for (std::size_t i = 1; i < used_; ++i)
      heads_[i] = lanes_[i].empty() ? kNone : lanes_[i].front().key;
    find_first();
  }

  /// Returns 0 if every lane is taken.
  std::size_t open_lane(Time delay) {
    std::size_t index = 1;
    while (index < used_ && !lanes_[index].empty()) ++index;
    if (index == kSources) return 0;
    used_ = std::max(used_, index + 1);
    delays_[index] = delay;
    heads_[index] = kNone;
    return index;
  }

  std::array<EventKey, kSources> heads_{kNone};
  std::array<Time, kSources> delays_;
  std::size_t used_ = 1;
  std::size_t first_ = 0;
  std::uint64_t sequence_ = 0;
  std::vector<Entry> heap_;
  std::array<Lane, kSources> lanes_;
};

}  // namespace astra
