// A worker does its work one piece at a time, in order. It depends on nothing but its own rank, so
// it needs no events.

#include "system/runtime/interpreter/running_job.h"

namespace astra {

TimedStream<int, 1>& RunningJob::worker_stream(int id, int communicator) {
  if (workers_.empty()) workers_.resize(program_.communicators.size());
  if (workers_[communicator].empty()) workers_[communicator].resize(ranks_.size());
  return workers_[communicator][id];
}

void RunningJob::work(int id, int communicator, int label, Time duration) {
  const Rank& rank = ranks_[id];
  auto& stream = worker_stream(id, communicator);
  stream.issue(rank.clock, duration, label);
  open_window(id, communicator, label, 0);
  if (rank.followed) recorder_->work(id, communicator, label, stream.start(), stream.end());
}

void RunningJob::await_worker(int id, int communicator, int later) {
  Rank& rank = ranks_[id];
  const auto book = [&](int label, Time from, Time until) {
    ledgers_[rank.stage].wait_for_worker(rank.member, program_.communicators[communicator],
                                         (until - from) * rank.rounds);
    if (rank.followed) recorder_->wait_for_worker(id, communicator, label, from, until);
  };
  rank.clock = worker_stream(id, communicator).await(rank.clock, later, book);
  settle_awaited(id, communicator, later);
}

void RunningJob::await_all_workers(int id) {
  for (int communicator = 0; communicator < std::ssize(workers_); ++communicator) {
    if (!workers_[communicator].empty()) await_worker(id, communicator, 0);
  }
}

}  // namespace astra
