#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "system/result/record.h"
#include "system/runtime/compiler.h"

namespace astra {

/// Writes down what a job's actors do, as the runner tells it.
///
/// For the critical path, each actor carries the chain of work that led to its present clock. One
/// that has to wait takes over the chain of whatever it waited for, and chains that nobody carries
/// any more are freed.
class Recorder {
 public:
  /// There are `width` actors to a stage.
  Recorder(Record& record, const Watch& watch, int stages, int width);

  /// The runner tells of these actors alone, and of the streams and pipes that they use.
  bool follows(int actor) const { return everything_ || timelines_.contains(actor); }

  void work(int actor, const Step& step, Time begin, Time duration);
  /// At a meeting, for the actor that came `last`.
  void wait_for_peer(int actor, int last, Cause cause, const Step& step, Time from, Time until);

  /// `position` counts the stream's collectives that have yet to end before this one.
  void issue(int actor, int stream, std::size_t position, Time at);
  void end_collective(int stream, int group, const Step& step, Time started, Time ended);
  /// Called for each member after `end_collective`.
  void transfer(int actor, int stream, const Step& step, Time started, Time ended);
  void wait_for_stream(int actor, int stream, const Step& step, Time from, Time started,
                       Time until);

  void send(int actor, std::size_t pipe, const Step& step, Time at);
  void end_message(std::size_t pipe, Time ended);
  /// The actor asked for the pipe's oldest message at `from`.
  void receive(int actor, std::size_t pipe, const Step& step, Time from, Time sent, Time arrived);

  /// Between two iterations, for the actor that ended `last`.
  void wait_for_iteration(int actor, int last, Time from, Time until);
  /// For each actor, once the job has taken `total`.
  void finish(int actor, Time clock, Time total);

 private:
  struct Link;
  using Chain = std::shared_ptr<Link>;

  /// A collective or a message that has been issued.
  struct Pending {
    Chain chain;
    Time at;
    int actor = 0;
    const Step* step = nullptr;
  };

  /// A stream or a pipe.
  struct Queue {
    std::deque<Pending> pending;
    Chain chain;  ///< To the end of its last transfer.
    Time ended;
    int operation = Activity::kNone;
  };

  int rank_of(int actor) const;
  Activity activity_of(const Step& step, Activity::Kind kind, Time begin, Time end) const;
  void note(int actor, const Activity& activity);
  void extend(Chain& chain, int actor, const Activity& activity) const;
  void end_transfer(Queue& queue, int group, const Step& step, Time started, Time ended);

  Record& record_;
  bool everything_;
  int width_;
  std::unordered_multimap<int, std::size_t> timelines_;  ///< By actor.
  std::vector<Chain> chains_;                            ///< By actor, if all are followed.
  std::unordered_map<int, Queue> streams_;
  std::unordered_map<std::size_t, Queue> pipes_;
  /// When an actor with a timeline issued its collectives, by actor and then by stream.
  std::unordered_map<int, std::unordered_map<int, std::deque<Time>>> issued_;
};

}  // namespace astra
