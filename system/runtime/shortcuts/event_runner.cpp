#include "system/runtime/shortcuts/event_runner.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "system/runtime/interpreter/running_job.h"

namespace astra {
namespace {

class EventRunner final : public RunningJob {
 public:
  EventRunner(const RuntimeContext& context, int job, const JobCode& code,
              std::span<const Operation> operations, int width)
      : RunningJob(context, job, code.manifest, operations, width),
        code_(code),
        compute_varies_(context.compute_varies(job_)),
        rendezvous_(streams_.size()) {
    for (const StageCode& stage : code.stages) {
      loop_depth_ = std::max(loop_depth_, stage.loop_depth);
      next_steps_.insert(next_steps_.end(), width, stage.steps.data());
    }
    rounds_.resize(ranks_.size() * loop_depth_);
  }

 private:
  using Kind = Step::Kind;

  struct Rendezvous {
    int arrived = 0;
    int last = 0;  ///< The rank with the latest clock.
    Time last_arrival;
  };

  /// A rank's latest round of a self-contained loop.
  struct Lap {
    Time ended;
    Time took;
  };

  void advance(int id) override {
    const StageCode& code = code_.stages[ranks_[id].stage];
    const Step*& next = next_steps_[id];
    for (const Step* end = code.end(); next != end;) {
      if (!is_ready(id, *next) || !run(id, *next++)) return;
    }
    next = code.steps.data();
    finish(id);
  }

  /// Returns false if the step needs the queue to reach the rank's clock first.
  bool is_ready(int id, const Step& step) {
    switch (step.kind) {
      case Kind::kBlocking:
      case Kind::kBackground:
      case Kind::kWork:
      case Kind::kAwaitWorker: return settle(id, step.target);
      case Kind::kAwait: return catch_up(id);
      case Kind::kSend: return settle(id, kEveryStream) && catch_up(id);
      case Kind::kReceive: return settle(id, kEveryStream);
      default: return true;
    }
  }

  /// Returns false if the rank has to wait before its next step.
  bool run(int id, const Step& step) {
    switch (step.kind) {
      case Kind::kDelay: delay(id, step.duration, step.compute, step.routine); break;
      case Kind::kCompute: compute(id, step.label, step.duration, step.target); break;
      case Kind::kRendezvous: return meet(id, step);
      case Kind::kBlocking:
      case Kind::kBackground:
        return issue(id, step.target, step.operation, step.label, step.kind == Kind::kBackground,
                     step.gpu_share);
      case Kind::kAwait: return await(id, step.target, static_cast<int>(step.count));
      case Kind::kWork: work(id, step.target, step.label, step.duration); break;
      case Kind::kAwaitWorker: await_worker(id, step.target, static_cast<int>(step.count)); break;
      case Kind::kSend: send(id, step.target, step.operation); break;
      case Kind::kReceive: return receive(id, step.target);
      case Kind::kLoop:
        if (step.self_contained && !compute_varies_) return end_contained_round(id, step);
        next_steps_[id] -= end_round(step, round_of(id, step));
    }
    return true;
  }

  std::int64_t& round_of(int id, const Step& loop) {
    return rounds_[static_cast<std::size_t>(id) * loop_depth_ + loop.depth];
  }

  Group group_of(int id, int communicator) const {
    if (width_ == 1 || communicator == kNoEntry) return {id};
    const Communicator& groups = program_.communicators[communicator];
    const int place = ranks_[id].member / groups.stride % groups.size;
    return {id - place * groups.stride, groups.stride, groups.size};
  }

  Rendezvous& rendezvous_of(int id, int communicator) {
    return rendezvous_[memberships_[membership_index(id, communicator)].stream];
  }

  /// A group whose members all took equally long over a round stands as it did before it, so every
  /// later round is the same. One more is run, and stands for all that are left. The members gather
  /// here to find that out, which takes no time.
  bool end_contained_round(int id, const Step& loop) {
    Rank& rank = ranks_[id];
    if (laps_.empty()) laps_.resize(ranks_.size());
    laps_[id] = {rank.clock, rank.clock - laps_[id].ended};
    std::int64_t& round = round_of(id, loop);
    if (rank.rounds > 1) {
      rank.clock += laps_[id].took * (std::exchange(rank.rounds, 1) - 1);
      round = 0;
      return true;
    }
    next_steps_[id] -= end_round(loop, round);
    // The first round's start is not known.
    const std::int64_t left = loop.count - round;
    if (round < 2 || left < 2) return true;

    const Group group = group_of(id, loop.operation);
    if (group.size > 1) {
      Rendezvous& met = rendezvous_of(id, loop.operation);
      if (++met.arrived < group.size) return false;
      met.arrived = 0;
    }
    bool repeats = true;
    for (int i = 0; i < group.size; ++i) {
      repeats &= !ranks_[group[i]].followed && laps_[group[i]].took == laps_[id].took;
    }
    for (int i = 0; i < group.size; ++i) {
      if (repeats) ranks_[group[i]].rounds = left;
      if (group[i] != id) release(group[i], Time());
    }
    return true;
  }

  /// Needs no event: the last rank to get here sets the clocks of them all.
  bool meet(int id, const Step& step) {
    if (width_ == 1) {
      delay(id, step.duration, step.compute, step.routine);
      return true;
    }
    Rank& rank = ranks_[id];
    rank.wait = {Wait::Kind::kCollective, step.target, step.label};
    Rendezvous& met = rendezvous_of(id, step.target);
    if (met.arrived == 0 || rank.clock > met.last_arrival) met = {met.arrived, id, rank.clock};
    const auto [cause, stride, size, worker] = program_.communicators[step.target];
    if (++met.arrived < size) return false;
    met.arrived = 0;

    const Group group = group_of(id, step.target);
    const Time due = met.last_arrival - step.slack;
    for (int i = 0; i < size; ++i) {
      const Rank& peer = ranks_[group[i]];
      ledgers_[rank.stage].wait_for_collective(peer.member, cause, step.label, peer.clock,
                                               met.last_arrival - step.lead, due, peer.rounds);
      if (!peer.followed) continue;
      recorder_->wait_for_peer(group[i], met.last, step.target, step.label, peer.clock, due);
    }
    for (int i = 0; i < size; ++i) {
      release(group[i], due);
      delay(group[i], step.duration, step.compute, step.routine);
    }
    return false;
  }

  /// A rank nearly always wakes to send, and then to receive and meet its group.
  void prefetch(std::uint64_t id, int round) const override {
    const Rank& rank = ranks_[id];
    if (round == 0) {
      fetch(&rank);
      fetch(&next_steps_[id]);
      fetch(memberships_.data() + membership_index(static_cast<int>(id), 0));
      return;
    }
    const Step* next = next_steps_[id];
    if (code_.stages[rank.stage].end() - next < 2) return;
    if (next->kind != Kind::kSend || next->operation == kNoOperation) return;
    backend_.prefetch(next->operation, rank.member, round - 1);
    if (round == 1) {
      fetch(&pipes_[pipe_index(rank, next->target)]);
      if (next[1].kind == Kind::kReceive) fetch(&pipes_[pipe_index(rank, next[1].target)]);
    } else {
      ledgers_[rank.stage].prefetch(rank.member);
    }
  }

  const JobCode& code_;
  bool compute_varies_;
  HugeVector<const Step*> next_steps_;  ///< By rank.
  HugeVector<Rendezvous> rendezvous_;   ///< By stream.
  int loop_depth_ = 0;
  std::vector<std::int64_t> rounds_;  ///< By rank, and then by the loop's depth.
  std::vector<Lap> laps_;             ///< By rank.
};

}  // namespace

std::vector<Result> run_on_events(const RuntimeContext& context, std::span<const JobCode> codes,
                                  std::span<const Operation> operations, bool folded) {
  std::vector<std::unique_ptr<RunningJob>> jobs;
  for (int job = 0; job < std::ssize(codes); ++job) {
    const int width = folded ? 1 : context.jobs[job].program.ranks_per_stage;
    jobs.push_back(std::make_unique<EventRunner>(context, job, codes[job], operations, width));
  }
  return RunningJob::run_all(context, jobs);
}

}  // namespace astra
