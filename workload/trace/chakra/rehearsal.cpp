#include "workload/trace/chakra/rehearsal.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <queue>
#include <tuple>

#include "system/input/text_input.h"
#include "workload/trace/chakra/block_writer.h"

namespace astra::chakra {
namespace {

template <class T>
using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

// These choose only the order. They err on the slow side, since a wait that is placed too early
// holds up compute, and one that is placed too late holds up only what needs it.
constexpr Time kRoughLatency = microseconds(10);
constexpr double kRoughEfficiency = 0.75;

/// A stream of collectives or messages, which run one at a time.
struct Wire {
  std::vector<Lane::Member> ends;  ///< Those that wait for it.
  int ranks = 2;
  Rate rate;                 ///< Of one NIC, or of NVLink.
  int nics = 1;              ///< That a ring may use.
  std::vector<Bytes> sizes;  ///< Of collectives, by place.
  std::vector<int> arrived;
  Time free;
};

Wire wire_among(const std::vector<int>& ranks, const ClusterShape& cluster) {
  const auto neighbours = std::ranges::count(ranks, cluster.domain_of(ranks[0]),
                                             [&](int rank) { return cluster.domain_of(rank); });
  Wire wire{.ranks = static_cast<int>(ranks.size()), .rate = cluster.nvlink};
  if (neighbours < wire.ranks) {
    wire.rate = cluster.nic;
    wire.nics = divide_up(static_cast<int>(neighbours), cluster.gpus_per_nic);
  }
  return wire;
}

Time rough_time(const Wire& wire, Collective collective, Bytes size) {
  if (wire.rate.is_zero()) return kRoughLatency;
  const int nics = collective == Collective::kAllToAll ? 1 : wire.nics;
  const double stretch = bus_factor(collective, wire.ranks) / kRoughEfficiency / nics;
  return kRoughLatency + (size / wire.rate).scaled(stretch);
}

/// The rank that stands for a stage.
struct Actor {
  const RankTrace& rank;
  std::vector<int> wires;  ///< By channel.
  BlockWriter writer;
  /// By node: what it still needs, which is kEnded once it has ended.
  std::vector<int> needs;
  std::vector<int> next_on_wire;
  std::vector<int> first_dependent;
  std::vector<int> dependents;
  LeastFirst<int> transfers;  ///< Those that are ready, as are the computes.
  LeastFirst<int> computes;
  bool computing = false;

  const Node& node(int index) const { return rank.graph->nodes[index]; }
};
constexpr int kEnded = -1;
constexpr int kNone = -1;

class Rehearsal {
 public:
  Rehearsal(const Trace& trace, const Layout& layout, const ClusterShape& cluster, Notes& notes)
      : trace_(trace), layout_(layout), cluster_(cluster), notes_(notes) {}

  void cast(std::span<const int> layers, int delay_layer) {
    std::vector<std::vector<int>> wires;
    for (const RankTrace* rank : layout_.stages) wires.emplace_back(rank->groups.size());
    for (const Lane& lane : layout_.lanes) {
      for (const auto& [stage, channel] : lane.members) wires[stage][channel] = std::ssize(wires_);
      add_wire(lane);
    }
    actors_.reserve(wires.size());
    for (int stage = 0; stage < std::ssize(wires); ++stage) {
      const RankTrace& rank = *layout_.stages[stage];
      std::vector<BlockWriter::Route> routes;
      for (int channel = 0; channel < std::ssize(wires[stage]); ++channel) {
        routes.push_back(route(stage, channel, wires[stage][channel]));
      }
      actors_.push_back({rank, std::move(wires[stage]),
                         BlockWriter(*rank.graph, std::move(routes), layers, delay_layer)});
      link(actors_.back());
    }
  }

  void run() {
    for (int stage = 0; stage < std::ssize(actors_); ++stage) {
      for (int node = 0; node < std::ssize(actors_[stage].needs); ++node) release(stage, node);
      dispatch(stage);
    }
    while (!events_.empty()) {
      const int stage = std::get<1>(events_.top());
      now_ = std::get<0>(events_.top());
      while (!events_.empty() && events_.top() < Event(now_, stage + 1, 0)) {
        const int node = std::get<2>(events_.top());
        events_.pop();
        if (actors_[stage].writer.kind_of(node) == NodeKind::kReceive) {
          release(stage, node);
        } else {
          ending_.push_back(node);
        }
      }
      dispatch(stage);
    }
    check_ended();
  }

  void write(Program& program) {
    for (Actor& actor : actors_) program.stages.push_back(program.add(actor.writer.finish()));
    if (std::ranges::any_of(actors_, [](const Actor& one) { return one.writer.imposed_order(); })) {
      notes_.assume(
          "the graph leaves some nodes unordered, and a rank keeps one order whatever the network "
          "does: communication as soon as it is likely to be ready, computes as in the file");
    }
    if (sends_are_awaited_) {
      notes_.assume("a node that depends on a send goes on once the message is posted");
    }
  }

 private:
  /// When a stage's node ends, or its message arrives.
  using Event = std::tuple<Time, int, int>;

  void add_wire(const Lane& lane) {
    Wire& wire = wires_.emplace_back(wire_among(lane.ranks, cluster_));
    wire.ends = lane.members;
    bool uneven = false;
    for (const auto& [stage, channel] : lane.members) {
      const Graph& graph = *layout_.stages[stage]->graph;
      wire.sizes.resize(graph.channels[channel].nodes.size(), BlockWriter::kNothing);
      for (const int index : graph.channels[channel].nodes) {
        const Node& node = graph.nodes[index];
        const Bytes own = is_empty(node.collective, node.size, wire.ranks)
                              ? BlockWriter::kNothing
                              : node.buffer(wire.ranks);
        Bytes& size = wire.sizes[node.place];
        uneven = uneven || (stage != lane.members[0].stage && size != own);
        size = std::max(size, own);
      }
    }
    wire.arrived.resize(wire.sizes.size());
    if (uneven) notes_.assume("an all-to-all whose ranks give different sizes takes the largest");
  }

  /// Finds a message's wire. Those of the collectives come first, in the order of the lanes.
  BlockWriter::Route route(int stage, int index, int& wire) {
    const RankTrace& rank = *layout_.stages[stage];
    const Channel& channel = rank.graph->channels[index];
    if (channel.kind == NodeKind::kCollective) {
      return {.target = layout_.lanes[wire].communicator, .sizes = wires_[wire].sizes};
    }
    const int peer = stage + channel.peer_offset / layout_.program.ranks_per_stage;
    const bool sends = channel.kind == NodeKind::kSend;
    const auto [entry, is_new] = pipes_.try_emplace(
        {sends ? stage : peer, sends ? peer : stage, channel.tag}, wires_.size());
    if (is_new)
      wires_.push_back(wire_among({rank.rank, rank.rank + channel.peer_offset}, cluster_));
    wire = entry->second;
    if (!sends) wires_[wire].ends = {{stage, index}};
    return {.target = peer, .tag = tag_of(channel.tag)};
  }

  /// Routes are hashed from a tag, so it is kept unless a program cannot hold it.
  int tag_of(std::int64_t tag) {
    constexpr int kKeptTags = 1 << 30;
    if (tag >= 0 && tag < kKeptTags) return static_cast<int>(tag);
    return odd_tags_.try_emplace(tag, kKeptTags + std::ssize(odd_tags_)).first->second;
  }

  /// Each node starts with one need more than it has, which `run` takes away.
  void link(Actor& actor) {
    const Graph& graph = *actor.rank.graph;
    const BlockWriter& writer = actor.writer;
    const int count = static_cast<int>(graph.nodes.size());
    const auto for_each_edge = [&](const auto& visit) {
      for (int node = 0; node < count; ++node) {
        for (const int need : graph.dependencies_of(node)) {
          if (!writer.share_stream(need, node)) visit(need, node);
        }
      }
    };
    actor.needs.assign(count, 1);
    actor.first_dependent.resize(count + 1);
    for_each_edge([&](int need, int node) {
      ++actor.needs[node];
      ++actor.first_dependent[need];
      sends_are_awaited_ = sends_are_awaited_ || writer.kind_of(need) == NodeKind::kSend;
    });
    std::vector<int>& firsts = actor.first_dependent;
    std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
    actor.dependents.resize(firsts.back());
    for_each_edge([&](int need, int node) { actor.dependents[--firsts[need]] = node; });

    actor.next_on_wire.assign(count, kNone);
    for (const Channel& channel : graph.channels) {
      int previous = kNone;
      for (const int node : channel.nodes) {
        if (writer.kind_of(node) == NodeKind::kMarker) continue;
        if (channel.kind == NodeKind::kReceive) {
          ++actor.needs[node];
          continue;
        }
        if (previous != kNone) {
          actor.next_on_wire[previous] = node;
          ++actor.needs[node];
        }
        previous = node;
      }
    }
  }

  void release(int stage, int node) {
    Actor& actor = actors_[stage];
    if (--actor.needs[node] > 0) return;
    switch (actor.writer.kind_of(node)) {
      case NodeKind::kMarker:
      case NodeKind::kReceive: ending_.push_back(node); break;
      case NodeKind::kDelay: events_.emplace(now_ + actor.node(node).duration, stage, node); break;
      case NodeKind::kCompute: actor.computes.push(node); break;
      case NodeKind::kCollective:
      case NodeKind::kSend: actor.transfers.push(node); break;
    }
  }

  /// Ends the nodes that are due, and starts all that then can.
  void dispatch(int stage) {
    Actor& actor = actors_[stage];
    while (!ending_.empty() || !actor.transfers.empty()) {
      if (ending_.empty()) {
        const int node = actor.transfers.top();
        actor.transfers.pop();
        transfer(stage, node);
        continue;
      }
      const int node = ending_.back();
      ending_.pop_back();
      actor.needs[node] = kEnded;
      actor.writer.end(node, now_);
      if (actor.writer.kind_of(node) == NodeKind::kCompute) actor.computing = false;
      for (int i = actor.first_dependent[node]; i < actor.first_dependent[node + 1]; ++i) {
        release(stage, actor.dependents[i]);
      }
    }
    if (actor.computing || actor.computes.empty()) return;
    const int node = actor.computes.top();
    actor.computes.pop();
    actor.computing = true;
    actor.writer.start(node, now_);
    events_.emplace(now_ + actor.node(node).duration, stage, node);
  }

  void transfer(int stage, int index) {
    Actor& actor = actors_[stage];
    const Node& node = actor.node(index);
    actor.writer.start(index, now_);
    if (actor.next_on_wire[index] != kNone) release(stage, actor.next_on_wire[index]);
    Wire& wire = wires_[actor.wires[node.channel]];
    const bool sends = node.kind == NodeKind::kSend;
    if (sends) ending_.push_back(index);
    if (!sends && ++wire.arrived[node.place] < std::ssize(wire.ends)) return;
    wire.free = std::max(wire.free, now_) +
                (sends ? rough_time(wire, Collective::kSendReceive, node.size)
                       : rough_time(wire, node.collective, wire.sizes[node.place]));
    for (const auto& [member, channel] : wire.ends) {
      events_.emplace(wire.free, member,
                      actors_[member].rank.graph->channels[channel].nodes[node.place]);
    }
  }

  /// A rank's first node that has not ended needs nothing more of its own rank.
  void check_ended() const {
    constexpr std::size_t kMostNamed = 4;
    std::vector<std::string> waits;
    for (const Actor& actor : actors_) {
      const auto stuck = std::ranges::find_if(actor.needs, [](int n) { return n != kEnded; });
      if (stuck == actor.needs.end() || waits.size() == kMostNamed) continue;
      const int index = static_cast<int>(stuck - actor.needs.begin());
      const int channel = actor.node(index).channel;
      const Channel& on = actor.rank.graph->channels[channel];
      waits.push_back(fmt::format(
          "{} waits for {}", trace_.describe(actor.rank, index),
          on.kind == NodeKind::kReceive
              ? fmt::format("a message from rank {}", actor.rank.rank + on.peer_offset)
              : "the rest of group " + in_quotes(trace_.groups[actor.rank.groups[channel]].name)));
    }
    if (waits.empty()) return;
    throw InputError({trace_.name},
                     fmt::format("the ranks wait for each other in a cycle: {}; mend the order or "
                                 "the dependencies of their communication",
                                 fmt::join(waits, "; ")));
  }

  const Trace& trace_;
  const Layout& layout_;
  const ClusterShape& cluster_;
  Notes& notes_;
  std::deque<Wire> wires_;
  std::map<std::tuple<int, int, std::int64_t>, int> pipes_;
  std::map<std::int64_t, int> odd_tags_;
  std::vector<Actor> actors_;
  LeastFirst<Event> events_;
  std::vector<int> ending_;  ///< Of the stage that is being dispatched.
  Time now_;
  bool sends_are_awaited_ = false;
};

}  // namespace

void rehearse(const Trace& trace, Layout& layout, std::span<const int> layers, int delay_layer,
              const ClusterShape& cluster, Notes& notes) {
  Rehearsal rehearsal(trace, layout, cluster, notes);
  rehearsal.cast(layers, delay_layer);
  rehearsal.run();
  rehearsal.write(layout.program);
}

}  // namespace astra::chakra
