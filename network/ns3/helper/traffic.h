#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "network/ns3/helper/queue_pair.h"

namespace astra::cosim {

/// Runs patterns on the fabric: phase after phase, each flow a queue pair held back by its gate.
class Traffic final : public Endpoints {
 public:
  explicit Traffic(const Setup& setup) : context_{setup, {}, *this, {}}, fabric_(context_) {}

  const Context& context() const { return context_; }

  void add_link(const LinkSpec& link) { fabric_.add_link(link); }
  void add_flow(const FlowSpec& flow, const Paths& paths);
  void start(const Start& start);
  /// Simulates up to `limit`, or the first time at which runs end. Returns those.
  std::vector<std::uint64_t> advance(std::int64_t limit);

  PacketPtr next_packet(std::uint64_t queue_pair) override;
  void arrive(const ns3::Packet& packet) override;

 private:
  struct Flow {
    FlowSpec spec;
    Route route;
  };
  struct Gate {
    std::vector<const QueuePair*> openers;
    std::vector<QueuePair*> waiters;
    double open = -1;  ///< The least fraction that an opener has delivered.

    void update();
  };
  struct Run {
    Start start;
    std::uint32_t phase = 0;
    std::vector<std::uint64_t> queue_pairs;
    std::size_t incomplete = 0;
    std::map<int, Gate> gates;
  };
  struct Transfer {
    std::unique_ptr<QueuePair> queue_pair;
    Run* run;
    Gate* opens;
  };

  void begin_phase(Run& run);
  void end_phase(Run& run);

  Context context_;
  Fabric fabric_;
  std::map<std::uint32_t, std::deque<std::deque<Flow>>> patterns_;  ///< Their phases' flows.
  std::uint32_t routes_ = 0;
  std::map<std::uint64_t, Run> runs_;
  /// By queue pair. What is still on its way when a phase ends vanishes at the next node.
  std::unordered_map<std::uint64_t, Transfer> transfers_;
  std::uint64_t next_queue_pair_ = 0;
  std::vector<std::uint64_t> ended_;
};

}  // namespace astra::cosim
