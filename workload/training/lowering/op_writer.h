#pragma once

#include <map>

#include "workload/training/layer_work.h"

namespace astra {

inline Label label_of(const Action& action) { return {static_cast<int>(action.op), action.pass}; }

/// Turns a model's work into a program's operations, and fills in the tables that they refer to.
class OpWriter {
 public:
  /// The streams of a rank's workers.
  enum class Queue : std::uint8_t {
    kLaunches,  ///< The host runs ahead of the GPU.
    kStalls,    ///< The GPU has run dry, and waits for the host.
    kCopies,    ///< To the host's memory, or back.
  };

  OpWriter(const Training& training, Program& program);

  /// The axis' own stream if it has these groups, and otherwise a new one.
  int stream_for(Axis axis, const Communicator& groups);

  /// The action's compute and its transfer, to their end.
  void run(Block& block, const Action& action);
  void compute(Block& block, const Action& action);
  /// On the stream of the transfer's axis, unless another is given.
  void communicate(Block& block, const Transfer& transfer, const Label& label, bool background,
                   std::optional<int> stream = {});

  /// Makes `block` last for at least `duration`, which passes on a worker beside it.
  void run_beside(Block& block, Queue queue, Time duration, const Label& label);
  /// The GPU stands idle while a worker works.
  void wait_for(Block& block, Queue queue, Time duration, const Label& label);

 private:
  int load_entry(const std::vector<double>& load);
  int stream_of(Queue queue);
  int add_stream(const Communicator& groups);

  const Training& training_;
  Program& program_;
  std::map<Queue, int> queues_;
  std::vector<const std::vector<double>*> loads_;  ///< In the order of the program's.
};

}  // namespace astra
