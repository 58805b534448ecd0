// Takes a worker's work out of the code where it is known how long a rank will wait for it.

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "system/runtime/accounting/recorder.h"
#include "system/runtime/shortcuts/compiler/stage_compiler.h"

namespace astra {

void StageCompiler::check_worker(const Compute& op) const {
  if (op.stream < 0 || op.stream >= std::ssize(program_.communicators) || !is_worker(op.stream)) {
    throw std::invalid_argument("a compute's stream is a communicator whose `worker` is set");
  }
}

void StageCompiler::add_work(CompiledBlock& into, const Compute& op) const {
  check_worker(op);
  into.steps.push_back({.kind = Step::Kind::kWork,
                        .target = op.stream,
                        .label = op.label.index(),
                        .duration = op.duration,
                        .count = (into.busy_after & stream_bit(op.stream)) != 0 ? 1 : 0});
  into.used |= stream_bit(op.stream);
  into.busy_after |= stream_bit(op.stream);
}

/// A rendezvous can only hold a rank for longer than its duration. So work that the durations
/// cover is hidden on every rank, and without a rendezvous all ranks wait alike.
bool StageCompiler::fuse_work(CompiledBlock& into, int communicator) const {
  using Kind = Step::Kind;
  if (compiler_.context_.options.exact) return false;
  Time beside;
  bool meets = false;
  auto last = into.steps.rbegin();
  for (; last != into.steps.rend(); ++last) {
    if (last->kind != Kind::kDelay && last->kind != Kind::kRendezvous) break;
    beside += last->duration;
    meets |= last->kind == Kind::kRendezvous;
  }
  if (last == into.steps.rend()) return false;
  const Step work = *last;
  if (work.kind != Kind::kWork || work.target != communicator || work.count != 0) return false;
  const Time wait = std::max(Time(), work.duration - beside);
  if (meets && !wait.is_zero()) return false;

  const std::vector<Step> steps(last.base(), into.steps.end());
  into.steps.erase(last.base() - 1, into.steps.end());
  const auto add_delay = [&](Activity::Kind kind, Time shown, Time duration) {
    Step delay{.kind = Kind::kDelay, .duration = duration};
    if (routines_ != nullptr) {
      delay.routine = routines_->add(
          {{worker_activity(kind, program_.communicators, communicator, work.label, {}, shown)},
           duration});
    }
    into.append(delay, routines_);
  };
  if (routines_ != nullptr) add_delay(Activity::Kind::kWork, work.duration, Time());
  for (const Step& step : steps) into.append(step, routines_);
  if (wait.is_zero()) return true;
  add_delay(Activity::Kind::kWait, wait, wait);
  into.entries.push_back(LedgerEntry::of_wait(program_.communicators[communicator], wait));
  return true;
}

}  // namespace astra
