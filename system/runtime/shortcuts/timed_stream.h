#pragma once

#include <algorithm>
#include <cstdint>

#include "system/core/fifo.h"
#include "system/core/units.h"

namespace astra {

/// A stream on which each collective's duration is known and no peer comes late, so that it needs
/// no events. The caller knows each collective by a `Tag`.
template <class Tag>
class TimedStream {
 public:
  void issue(Time clock, Time duration, const Tag& tag) {
    while (!unfinished_.empty() && unfinished_.front().end <= clock) unfinished_.pop();
    start_ = std::max(end_, clock);
    end_ = start_ + duration;
    unfinished_.push({tag, end_});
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

  // Of the latest collective.
  Time start() const { return start_; }
  Time end() const { return end_; }

 private:
  struct Issued {
    Tag tag;
    Time end;
  };

  Fifo<Issued, 4> unfinished_;
  Time start_;
  Time end_;
};

}  // namespace astra
