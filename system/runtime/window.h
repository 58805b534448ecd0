#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include "system/result/record.h"
#include "system/result/result.h"
#include "system/runtime/job.h"

namespace astra {

/// A bit for each communicator.
using Streams = std::uint64_t;

constexpr Streams stream_bit(int communicator) {
  return Streams{1} << static_cast<unsigned>(communicator);
}

/// What one run of an operation adds to the result.
struct Charge {
  Label label;
  Cause cause;
  PassResult pass;
};

/// Times a stretch of one rank's program, from a collective in the background until its streams
/// are empty again. It holds where each collective's duration is known, and no peer comes later.
class Window {
 public:
  /// Adds its charges to `charges`, and its activities to `routine` if that is given.
  explicit Window(std::pmr::vector<Charge>& charges, Routine* routine = nullptr)
      : charges_(charges), routine_(routine), queued_(charges.get_allocator()) {}

  /// Lets a compute or a repeat pass.
  void run(Activity activity);
  /// Queues a collective that takes `charge.pass.transfer`.
  void issue(int communicator, const Charge& charge, int operation = Activity::kNone);
  /// Waits for a stream, and books the wait to its collectives in turn.
  void await(int communicator);

  /// The streams that have not been awaited since their last collective.
  Streams open() const { return open_; }
  Time length() const { return clock_; }

 private:
  struct Queued {
    int communicator;
    std::size_t charge;
    Time end;
    int operation;
  };

  void note(Activity::Kind kind, const Queued& queued, Time begin);

  std::pmr::vector<Charge>& charges_;
  Routine* routine_;
  std::pmr::vector<Queued> queued_;
  Streams open_ = 0;
  Time clock_;
};

/// The first of `ops`, if they are background collectives of one communicator and label, then
/// computes, then an await of that communicator. Otherwise none.
std::span<const Op> plain_overlap(std::span<const Op> ops);

}  // namespace astra
