#include "system/runtime/shortcuts/dataflow/recurrence.h"

#include <limits>

namespace astra {
namespace {

/// How often a stage could go again from `before` to `now`, within one run of one loop.
std::int64_t repeats_left(const StageState& before, const StageState& now) {
  const auto [was, is] = std::ranges::mismatch(before.rounds, now.rounds);
  if (is == now.rounds.end() || !std::equal(is + 1, now.rounds.end(), was + 1)) return 0;
  const Step* loop = std::find_if(now.step, now.end, [depth = is - now.rounds.begin()](auto& step) {
    return step.kind == Step::Kind::kLoop && step.depth == depth;
  });
  return (loop->count - 1 - *is) / (*is - *was);
}

}  // namespace

/// With two copies of the old ring side by side, each item is where the wider mask looks for it.
[[gnu::noinline]] void TimedPipe::grow() {
  constexpr std::size_t kFirstSize = 16;
  const std::size_t old_size = ring_.size();
  ring_.resize(std::max(kFirstSize, 2 * old_size));
  std::copy_n(ring_.begin(), old_size, ring_.begin() + static_cast<std::ptrdiff_t>(old_size));
  mask_ = ring_.size() - 1;
}

void TimedPipe::postpone(Time delay) {
  free_ += delay;
  for (std::size_t i = head_; i != tail_; ++i) {
    ring_[i & mask_].sent += delay;
    ring_[i & mask_].arrives += delay;
  }
}

DataflowState::DataflowState(const JobCode& code) : pipes(code.manifest.pipes.size()) {
  stages.reserve(code.stages.size());
  for (const StageCode& stage : code.stages) {
    stages.push_back({stage.steps.data(), stage.end()});
    stages.back().rounds.resize(stage.loop_depth);
  }
}

void RecurrenceSkipper::observe(DataflowState& state) {
  if (const std::int64_t periods = periods_left(state); periods > 0) {
    skip(state, periods);
    stages_.clear();
  }
  if (++observations_ < next_snapshot_) return;
  // Snapshots grow further apart, so that a period of any length comes to fit between two.
  next_snapshot_ += 2 + observations_ / 3;
  stages_ = state.stages;
  list_pipes(state, pipes_);
  operations_ = state.operations;
  stream_steps_ = state.stream_steps;
}

std::int64_t RecurrenceSkipper::periods_left(const DataflowState& state) const {
  if (stages_.empty() || state.stream_steps != stream_steps_) return 0;
  const Time period = state.stages[0].clock - stages_[0].clock;
  const auto is_a_period_on = [&](const StageState& before, const StageState& now) {
    return now.step == before.step && now.clock - before.clock == period;
  };
  if (!std::ranges::equal(stages_, state.stages, is_a_period_on)) return 0;
  std::int64_t periods = std::numeric_limits<std::int64_t>::max();
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    periods = std::min(periods, repeats_left(stages_[i], state.stages[i]));
    if (periods == 0) return 0;
  }
  std::vector<Time> pipes;
  list_pipes(state, pipes);
  return pipes == pipes_ ? periods : 0;
}

/// Lists each time by how far it lies ahead of the stage that it concerns. All past times are
/// alike.
void RecurrenceSkipper::list_pipes(const DataflowState& state, std::vector<Time>& times) const {
  constexpr Time kNextPipe(-1);
  times.clear();
  const auto add = [&](Time time, int stage) {
    times.push_back(std::max(Time(), time - state.stages[stage].clock));
  };
  for (std::size_t i = 0; i < state.pipes.size(); ++i) {
    const TimedPipe& pipe = state.pipes[i];
    add(pipe.free(), code_.manifest.pipes[i].from_stage);
    for (std::size_t place = 0; place < pipe.size(); ++place) {
      add(pipe[place].sent, code_.manifest.pipes[i].to_stage);
      add(pipe[place].arrives, code_.manifest.pipes[i].to_stage);
    }
    times.push_back(kNextPipe);
  }
}

void RecurrenceSkipper::skip(DataflowState& state, std::int64_t periods) const {
  const auto carry_on = [&](auto& now, auto before) { now += (now - before) * periods; };
  const Time span = (state.stages[0].clock - stages_[0].clock) * periods;
  for (TimedPipe& pipe : state.pipes) pipe.postpone(span);
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    StageState& stage = state.stages[i];
    stage.clock += span;
    carry_on(stage.bubble, stages_[i].bubble);
    carry_on(stage.in_flight, stages_[i].in_flight);
    for (std::size_t depth = 0; depth < stage.rounds.size(); ++depth)
      carry_on(stage.rounds[depth], stages_[i].rounds[depth]);
  }
  carry_on(state.operations, operations_);
}

}  // namespace astra
