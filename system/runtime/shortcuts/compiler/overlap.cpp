// Fuses a stretch of a block, from a collective in the background until its streams are empty
// again, into one step.

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <variant>

#include "system/runtime/shortcuts/compiler/stage_compiler.h"
#include "system/runtime/shortcuts/timed_stream.h"

namespace astra {
namespace {

/// The first of `ops`, if they are background collectives of the communicator and label of
/// `first`, then computes, then an await of that communicator. Otherwise none.
std::span<const Op> plain_overlap(const Communicate& first, std::span<const Op> ops) {
  const auto is_alike = [&](const Op& op) {
    const auto* other = std::get_if<Communicate>(&op);
    return other != nullptr && other->background && other->communicator == first.communicator &&
           other->label == first.label;
  };
  const auto is_compute = [](const Op& op) { return std::holds_alternative<Compute>(op); };
  const auto last =
      std::find_if_not(std::find_if_not(ops.begin(), ops.end(), is_alike), ops.end(), is_compute);
  if (last == ops.end() || *last != Op(Await{first.communicator})) return {};
  return {ops.begin(), last + 1};
}

}  // namespace

/// Takes the stretch op by op, and returns false if its length would depend on how the run goes.
class StageCompiler::OverlapTimer {
 public:
  OverlapTimer(StageCompiler& compiler, CompiledBlock& into) : compiler_(compiler), into_(into) {}

  bool operator()(const Compute& op) {
    into_.entries.push_back(LedgerEntry::of(op));
    run(activity_of(op));
    return true;
  }

  bool operator()(const Communicate& op) {
    if (compiler_.moves_nothing(op)) return true;
    if ((into_.busy_after & stream_bit(op.communicator)) != 0) return false;
    into_.used |= stream_bit(op.communicator);
    auto open = std::ranges::find(open_, op.communicator, &OpenStream::communicator);
    if (open == open_.end()) open = open_.emplace(open, op.communicator);
    const Time duration = compiler_.time_alone(op);
    open->issue(routine.duration, duration, {into_.entries.size(), routine.activities.size()});
    into_.entries.emplace_back(compiler_.entry_of(op)).pass.transfer = duration;
    if (is_watched()) {
      Activity& transfer = routine.activities.emplace_back(compiler_.activity_of(op, duration));
      transfer.begin = open->start();
      transfer.queued = open->start() - routine.duration;
    }
    return op.background || (*this)(Await{op.communicator});
  }

  bool operator()(const Await& op) {
    if (op.later > 0) return false;
    into_.used |= stream_bit(op.communicator);
    const auto open = std::ranges::find(open_, op.communicator, &OpenStream::communicator);
    if (open == open_.end()) return (into_.busy_after & stream_bit(op.communicator)) == 0;
    routine.duration = open->await(routine.duration, 0, [&](Places places, Time from, Time until) {
      into_.entries[places.entry].pass.exposed = until - from;
      if (!is_watched()) return;
      const Activity transfer = routine.activities[places.activity];
      routine.activities.push_back({Activity::Kind::kWait, transfer.cause, transfer.label,
                                    transfer.operation, transfer.stream, 1, from, until - from});
    });
    open_.erase(open);
    return true;
  }

  bool operator()(const Repeat& op) {
    if (op.count <= 0) return true;
    const int index = compiler_.compile_block(op.block, into_.busy_after);
    const CompiledBlock& body = compiler_.blocks_[index];
    for (const OpenStream& open : open_) {
      if ((body.used & stream_bit(open.communicator)) != 0) return false;
    }
    for (const Step& step : body.steps) {
      if (step.kind != Step::Kind::kDelay) return false;
      run({.kind = Activity::Kind::kRepeat,
           .stream = step.routine,
           .count = op.count,
           .duration = step.duration * op.count});
    }
    into_.used |= body.used;
    into_.calls.emplace_back(index, op.count);
    return true;
  }

  bool operator()(const Send& /*op*/) const { return false; }
  bool operator()(const Receive& /*op*/) const { return false; }

  bool has_ended() const { return open_.empty(); }

  Routine routine;  ///< So far. It has activities only if the run is watched.

 private:
  /// Where a collective is in the block's entries, and in the routine.
  struct Places {
    std::size_t entry;
    std::size_t activity;
  };

  /// One that has not been awaited since its last collective.
  struct OpenStream : TimedStream<Places> {
    explicit OpenStream(int of) : communicator(of) {}
    int communicator;
  };

  bool is_watched() const { return compiler_.routines_ != nullptr; }

  void run(Activity activity) {
    activity.begin = routine.duration;
    if (is_watched()) routine.activities.push_back(activity);
    routine.duration += activity.duration;
  }

  StageCompiler& compiler_;
  CompiledBlock& into_;
  boost::container::small_vector<OpenStream, 4> open_;
};

std::size_t StageCompiler::add_overlap(CompiledBlock& into, std::span<const Op> ops) {
  const auto* first = std::get_if<Communicate>(ops.data());
  if (first == nullptr || !first->background || job_.compute_varies || moves_nothing(*first) ||
      !runs_alone(first->communicator, into.busy_after)) {
    return 0;
  }
  // A rendezvous can stand only for the simplest overlap.
  if (!compiler_.in_lockstep_) ops = plain_overlap(*first, ops);

  const std::size_t entries = into.entries.size();
  const std::size_t calls = into.calls.size();
  OverlapTimer timer(*this, into);
  for (std::size_t i = 0; i < ops.size() && std::visit(timer, ops[i]); ++i) {
    if (!timer.has_ended()) continue;
    Step step = fused_step(*first, timer.routine.duration);
    for (const LedgerEntry& entry : std::span(into.entries).subspan(entries)) {
      step.lead += entry.pass.compute;
      step.slack += entry.pass.compute - entry.pass.transfer;
    }
    step.slack = std::max(step.slack, Time());
    if (routines_ != nullptr) step.routine = routines_->add(std::move(timer.routine));
    into.append(step, routines_);
    return i + 1;
  }
  into.entries.resize(entries);
  into.calls.resize(calls);
  return 0;
}

}  // namespace astra
