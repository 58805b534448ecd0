#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <vector>

#include "system/runtime/shortcuts/code.h"

namespace astra {

/// How far one stage of a dataflow run has come.
struct StageState {
  const Step* step;
  const Step* end;
  boost::container::small_vector<std::int64_t, 4> rounds;  ///< Of the loop at each depth.
  Time clock;
  Time bubble;     ///< Spent waiting for messages to be sent.
  Time in_flight;  ///< And then for them to arrive.
};

/// A pipe whose messages' durations are known. They lie in a ring whose size is a power of two.
class TimedPipe {
 public:
  struct Message {
    Time sent;
    Time arrives;
  };

  std::size_t size() const { return tail_ - head_; }
  const Message& operator[](std::size_t index) const { return ring_[(head_ + index) & mask_]; }
  /// When the latest message arrives.
  Time free() const { return free_; }

  void send(Time now, Time duration) {
    if (size() == ring_.size()) grow();
    free_ = std::max(free_, now) + duration;
    ring_[tail_++ & mask_] = {now, free_};
  }
  const Message& take() { return ring_[head_++ & mask_]; }
  void postpone(Time delay);

  bool awaited = false;

 private:
  void grow();

  std::vector<Message> ring_;
  std::size_t mask_ = 0;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  Time free_;
};

struct DataflowState {
  explicit DataflowState(const JobCode& code);

  std::vector<StageState> stages;
  std::vector<TimedPipe> pipes;
  std::int64_t operations = 0;    ///< Messages and collectives so far.
  std::int64_t stream_steps = 0;  ///< Steps so far that used a stream, or met its traffic.
};

/// Skips the rounds in which a pipeline only repeats itself, with no change to any result.
///
/// A step's times follow from earlier ones by sums and maxima. So once the stages and their
/// messages stand as they did at an earlier moment, but for the time of day and the round of one
/// loop each, all that came between comes again until one of those loops ends.
class RecurrenceSkipper {
 public:
  explicit RecurrenceSkipper(const JobCode& code) : code_(code) {}

  /// Moves `state` ahead if it repeats an earlier one that was shown here.
  void observe(DataflowState& state);

 private:
  std::int64_t periods_left(const DataflowState& state) const;
  void list_pipes(const DataflowState& state, std::vector<Time>& times) const;
  void skip(DataflowState& state, std::int64_t periods) const;

  const JobCode& code_;
  std::int64_t observations_ = 0;
  std::int64_t next_snapshot_ = 4;

  // Of the earlier moment.
  std::vector<StageState> stages_;
  std::vector<Time> pipes_;
  std::int64_t operations_ = 0;
  std::int64_t stream_steps_ = 0;
};

}  // namespace astra
