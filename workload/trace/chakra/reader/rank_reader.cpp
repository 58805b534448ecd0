#include "workload/trace/chakra/reader/rank_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "system/input/text/text_input.h"
#include "system/runtime/job.h"
#include "workload/trace/chakra/schema.h"

namespace astra::chakra {

HeaderMessage RankReader::read(const RankFile& file) {
  rank_ = {file.rank, file.path, scratch_};
  graph_.nodes.clear();
  graph_.dependencies.clear();
  graph_.channels.clear();
  dependency_ids_.clear();
  channels_.clear();

  const bool is_whole = read_inflated(file.path, bytes_);
  std::string_view bytes = bytes_;
  const HeaderMessage header = read_header(bytes);
  read_nodes(bytes, header, is_whole);
  resolve_dependencies();
  sort_nodes();
  for (int index = 0; index < std::ssize(graph_.nodes); ++index) {
    Node& node = graph_.nodes[index];
    if (node.kind < NodeKind::kCollective) continue;
    std::vector<int>& members = graph_.channels[node.channel].nodes;
    node.place = static_cast<int>(members.size());
    members.push_back(index);
  }
  const bool as_before = !trace_.ranks.empty() && *trace_.ranks.back().graph == graph_;
  rank_.graph = as_before ? trace_.ranks.back().graph : std::make_shared<const Graph>(graph_);
  trace_.ranks.push_back(std::move(rank_));
  return header;
}

HeaderMessage RankReader::read_header(std::string_view& bytes) const {
  const auto refusal = [&](std::string_view problem) {
    const bool is_json = trim(std::string_view(bytes_).substr(0, 64), " \t\r\n").starts_with('{');
    if (is_json) problem = "is JSON, not protobuf; convert it with Chakra's chakra_converter";
    return InputError({rank_.file}, fmt::format("rank {}'s trace {}", rank_.rank, problem));
  };
  const auto message = take_message(bytes);
  if (!message) {
    throw refusal("is cut short before its first node, or is no Chakra trace; copy it again");
  }
  HeaderMessage header;
  try {
    header = parse_header(*message);
  } catch (const Malformed&) {
    throw refusal("does not start with Chakra's metadata; convert it with a current Chakra");
  }
  if (header.schema > kExportSchema) throw refusal("was exported by a newer simai; use that one");
  if (header.ranks && (*header.ranks < 1 || *header.ranks > kMostGpus)) {
    throw refusal("gives an impossible number of ranks; export it again");
  }
  return header;
}

void RankReader::read_nodes(std::string_view bytes, const HeaderMessage& header, bool is_whole) {
  while (!bytes.empty()) {
    const auto framed = take_message(bytes);
    if (!framed) break;
    const int first_dependency = static_cast<int>(dependency_ids_.size());
    NodeMessage message;
    try {
      message = parse_node(*framed, dependency_ids_);
    } catch (const Malformed& error) {
      refuse_after_last("has a damaged node", fmt::format("{}; write it again", error.what()));
    }
    rank_.ids.push_back(message.id);
    graph_.nodes.push_back(
        {.name = name_index(message.name),
         .first_dependency = first_dependency,
         .dependency_count = static_cast<int>(dependency_ids_.size()) - first_dependency});
    add(message, graph_.nodes.back());
  }
  if (!bytes.empty() || !is_whole || header.nodes > std::ssize(graph_.nodes)) {
    refuse_after_last("is cut short", "copy or record it again");
  }
}

void RankReader::add(const NodeMessage& message, Node& node) {
  if (message.type > static_cast<std::uint64_t>(NodeType::kData)) {
    refuse(fmt::format("has type {}, and Chakra's types end at 9; mend it", message.type));
  }
  if (message.pass >= 0 && message.pass < kPasses) node.pass = static_cast<Pass>(*message.pass);
  node.unawaited = message.queued.value_or(0) != 0;
  const auto takes_time = [&](NodeKind kind) {
    node.kind = kind;
    node.duration = duration_of(message);
  };
  const auto type = static_cast<NodeType>(message.type);
  if (type == NodeType::kMetadata) {
    try {
      groups_.add_metadata(message.inputs);
    } catch (const Malformed& error) {
      refuse(fmt::format("cannot be used: {}; mend it", error.what()));
    }
  } else if (message.is_cpu_op.value_or(0) != 0) {
    takes_time(NodeKind::kDelay);
    if (!message.worker.empty()) add_work(message, node);
  } else if (type == NodeType::kCompute) {
    takes_time(NodeKind::kCompute);
    if (node.duration.is_zero() && message.num_ops > 0) note_once(NoteKind::kUntimed);
  } else if (type == NodeType::kCollective) {
    add_collective(message, node);
  } else if (type == NodeType::kSend || type == NodeType::kReceive) {
    add_message(message, node, type == NodeType::kSend ? NodeKind::kSend : NodeKind::kReceive);
  } else if (type == NodeType::kInvalid) {
    note_once(NoteKind::kInvalid);
  } else {
    takes_time(NodeKind::kDelay);
    note_once(NoteKind::kOffGpu);
  }
}

void RankReader::add_collective(const NodeMessage& message, Node& node) {
  const std::int64_t type = message.comm_type.value_or(0);
  if (type < 0 || type >= std::ssize(kCommTypes)) {
    refuse(fmt::format("has comm_type {}; give it one from 0 to 9", type));
  }
  if (type == kGather || type == kScatter) note_once(NoteKind::kRooted);
  node.kind = NodeKind::kCollective;
  node.collective = kCommTypes[type];
  if (node.collective != Collective::kBarrier) {
    node.size = size_of(message.buffer_bytes ? message.buffer_bytes : message.comm_size);
    node.size_is_share = node.collective == Collective::kAllGather && !message.buffer_bytes;
  }
  node.gpu_share = static_cast<double>(message.gpu_share.value_or(0)) / kWholeGpu;
  if (node.gpu_share < 0 || node.gpu_share > 1) {
    refuse(
        fmt::format("has {} {}; give it one from 0 to 1000000", kGpuShareKey, *message.gpu_share));
  }
  const int index = groups_.index_of(message.pg_name);
  join_channel(node, 0, 0, index);
  ProcessGroup& group = trace_.groups[index];
  if (group.stream) return;
  if (message.stream >= 0 && message.stream < static_cast<std::int64_t>(kMostCommunicators)) {
    group.stream = static_cast<int>(*message.stream);
  }
  if (message.group_kind.empty()) return;
  const auto cause = find_named(kCommunicationCauses, message.group_kind);
  if (!cause) {
    refuse(fmt::format("has {} {}; use one of {}", kGroupKindKey, in_quotes(message.group_kind),
                       fmt::join(names_in(kCommunicationCauses), ", ")));
  }
  group.cause = *cause;
}

void RankReader::add_work(const NodeMessage& message, Node& node) {
  const auto* kind = std::ranges::find(kWorkers, message.worker, &WorkerKind::name);
  if (kind == kWorkers.end()) {
    refuse(fmt::format("has {} {}; use host or offload", kWorkerKey, in_quotes(message.worker)));
  }
  node.kind = NodeKind::kWork;
  join_channel(node, 0, message.stream.value_or(0), static_cast<int>(index_of(kind->worker)));
  graph_.channels[node.channel].worker = kind->worker;
}

void RankReader::add_message(const NodeMessage& message, Node& node, NodeKind kind) {
  const bool sends = kind == NodeKind::kSend;
  const NodeMessage::Number& peer = sends ? message.comm_dst : message.comm_src;
  if (!peer || *peer < 0 || *peer >= kMostGpus) {
    refuse(sends ? "is a send with no rank in comm_dst; add its peer"
                 : "is a receive with no rank in comm_src; add its peer");
  }
  if (*peer == rank_.rank) return note_once(NoteKind::kToItself);
  node.kind = kind;
  if (sends || message.comm_size) node.size = size_of(message.comm_size);
  join_channel(node, static_cast<int>(*peer) - rank_.rank, message.comm_tag.value_or(0), 0);
}

/// The exact duration counts only while it agrees with the plain one, which a user may have edited.
Time RankReader::duration_of(const NodeMessage& message) const {
  constexpr std::uint64_t kMostMicroseconds = 86'400'000'000;
  if (message.microseconds > kMostMicroseconds) {
    refuse("lasts more than a day; check that its duration is in microseconds");
  }
  const auto plain = static_cast<std::int64_t>(message.microseconds) * kPicosecondsPerMicrosecond;
  const std::int64_t exact = message.picoseconds.value_or(plain);
  return Time(exact >= 0 && std::abs(exact - plain) < kPicosecondsPerMicrosecond ? exact : plain);
}

Bytes RankReader::size_of(const NodeMessage::Number& given) const {
  constexpr std::int64_t kMostBytes = std::int64_t{1} << 50U;
  if (!given) refuse("communicates, but has no comm_size; add its size in bytes");
  if (*given < 0 || *given > kMostBytes) {
    refuse(fmt::format("has a size of {} bytes; give it one from 0 to 1 PiB", *given));
  }
  return Bytes(*given);
}

int RankReader::name_index(std::string_view name) {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  trace_.names.emplace_back(name);
  return names_[std::string(name)] = static_cast<int>(trace_.names.size()) - 1;
}

void RankReader::join_channel(Node& node, int peer_offset, std::int64_t tag, int group) {
  const auto [entry, is_new] = channels_.try_emplace({node.kind, peer_offset, tag, group},
                                                     static_cast<int>(graph_.channels.size()));
  node.channel = entry->second;
  if (!is_new) return;
  graph_.channels.push_back({node.kind, peer_offset, tag});
  rank_.groups.push_back(group);
}

void RankReader::note_once(NoteKind kind) {
  const unsigned bit = 1U << static_cast<unsigned>(kind);
  if ((std::exchange(noted_, noted_ | bit) & bit) != 0) return;
  const auto warn = [&](std::string_view text) {
    notes_.warn({rank_.file}, fmt::format("{} {}", trace_.describe(rank_, last_node()), text));
  };
  switch (kind) {
    case NoteKind::kInvalid: return warn("has no type, so it and any like it take no time");
    case NoteKind::kUntimed:
      return warn("gives num_ops but no duration, so it and any like it take no time");
    case NoteKind::kOffGpu:
      return notes_.assume("memory, storage and data nodes are delays of their recorded durations");
    case NoteKind::kRooted:
      return notes_.assume("a gather is timed as an all-gather, and a scatter as a reduce-scatter");
    case NoteKind::kToItself: return notes_.assume("a rank's messages to itself take no time");
  }
}

void RankReader::resolve_dependencies() {
  const std::vector<std::uint64_t>& ids = rank_.ids;
  std::vector<int> by_id(ids.size());
  std::iota(by_id.begin(), by_id.end(), 0);
  const auto id_of = [&](int node) { return ids[node]; };
  if (!std::ranges::is_sorted(ids)) std::ranges::stable_sort(by_id, {}, id_of);
  if (const auto twin = std::ranges::adjacent_find(by_id, {}, id_of); twin != by_id.end()) {
    refuse(twin[1], "has the id of an earlier node; give each its own");
  }
  for (int node = 0; node < std::ssize(graph_.nodes); ++node) {
    for (int i = 0; i < graph_.nodes[node].dependency_count; ++i) {
      const std::uint64_t id = dependency_ids_[graph_.dependencies.size()];
      // Most traces number their nodes in order.
      if (const std::uint64_t guess = id - ids[0]; guess < ids.size() && ids[guess] == id) {
        graph_.dependencies.push_back(static_cast<int>(guess));
        continue;
      }
      const auto found = std::ranges::lower_bound(by_id, id, {}, id_of);
      if (found == by_id.end() || ids[*found] != id) {
        refuse(node, fmt::format("depends on node {}, which is not in the file; if the trace is "
                                 "cut short, copy or record it again",
                                 id));
      }
      graph_.dependencies.push_back(*found);
    }
  }
}

/// A depth-first search, which moves a node only to bring it before one that depends on it.
void RankReader::sort_nodes() {
  constexpr int kUnseen = -1;
  constexpr int kOnPath = -2;
  std::vector<int> places(graph_.nodes.size(), kUnseen);
  std::vector<std::pair<int, std::size_t>> path;
  int placed = 0;
  for (int root = 0; root < std::ssize(places); ++root) {
    if (places[root] == kUnseen) path.emplace_back(root, 0);
    while (!path.empty()) {
      const int node = path.back().first;
      const std::span<const int> needs = graph_.dependencies_of(node);
      places[node] = kOnPath;
      if (path.back().second == needs.size()) {
        places[node] = placed++;
        path.pop_back();
        continue;
      }
      const int next = needs[path.back().second++];
      if (places[next] == kUnseen) path.emplace_back(next, 0);
      if (places[next] != kOnPath) continue;
      refuse(node, next == node ? std::string("depends on itself, which is a cycle; remove that")
                                : fmt::format("is in a cycle: it depends on node {}, which in turn "
                                              "waits for it; remove one of the dependencies",
                                              rank_.ids[next]));
    }
  }
  if (std::ranges::is_sorted(places)) return;
  const std::vector<Node> nodes = graph_.nodes;
  const std::vector<std::uint64_t> ids = rank_.ids;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    graph_.nodes[places[node]] = nodes[node];
    rank_.ids[places[node]] = ids[node];
  }
  for (int& dependency : graph_.dependencies) dependency = places[dependency];
}

void RankReader::refuse_after_last(const std::string& problem, const std::string& advice) const {
  const std::string place = rank_.ids.empty() ? std::string("at its first node")
                                              : fmt::format("after node {}", rank_.ids.back());
  throw InputError({rank_.file},
                   fmt::format("rank {}'s trace {} {}; {}", rank_.rank, problem, place, advice));
}

}  // namespace astra::chakra
