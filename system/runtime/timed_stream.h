#pragma once

#include <algorithm>
#include <cstdint>

#include "system/core/fifo.h"
#include "system/core/units.h"
#include "system/runtime/overlap_meter.h"

namespace astra {

/// A stream on which each duration is known and no peer comes late, so that it needs no events. The
/// caller knows each collective, or piece of a worker's work, by a `Tag`.
template <class Tag, std::size_t kInline = 4>
class TimedStream {
 public:
  void issue(Time clock, Time duration, const Tag& tag, double gpu_share = 0) {
    while (!unfinished_.empty() && unfinished_.front().end <= clock) unfinished_.pop();
    start_ = std::max(end_, clock);
    end_ = start_ + duration;
    unfinished_.push({tag, start_, end_, gpu_share});
  }

  /// Waits from `clock` for all but the last `later`, and returns when that is over. Calls
  /// `exposed(tag, from, until)` for each collective's part of the wait.
  template <class Exposed>
  Time await(Time clock, std::int64_t later, const Exposed& exposed) {
    while (std::ssize(unfinished_) > later) {
      const Issued issued = unfinished_.pop();
      if (issued.end > clock) exposed(issued.tag, clock, issued.end);
      clock = std::max(clock, issued.end);
    }
    return clock;
  }

  /// When such a wait would be over.
  Time awaited_until(Time clock, std::int64_t later) {
    if (std::ssize(unfinished_) <= later) return clock;
    return std::max(clock, unfinished_[unfinished_.size() - later - 1].end);
  }

  /// Adds to a window, which is no older than the last `issue` or `await`, what runs `until` then.
  void measure(OverlapMeter::Window& window, Time until) {
    for (std::size_t i = 0; i < unfinished_.size() && unfinished_[i].start < until; ++i) {
      const Issued& issued = unfinished_[i];
      window.traffic.add(std::max(issued.start, window.since), std::min(issued.end, until),
                         issued.gpu_share);
    }
  }

  // Of the latest collective.
  Time start() const { return start_; }
  Time end() const { return end_; }

 private:
  struct Issued {
    Tag tag;
    Time start;
    Time end;
    double gpu_share;
  };

  Fifo<Issued, kInline> unfinished_;
  Time start_;
  Time end_;
};

}  // namespace astra
