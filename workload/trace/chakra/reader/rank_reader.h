#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>

#include "workload/trace/chakra/files.h"
#include "workload/trace/chakra/reader/process_groups.h"
#include "workload/trace/chakra/reader/protobuf.h"
#include "workload/trace/chakra/trace.h"

namespace astra::chakra {

/// Adds one rank's file after another to a trace.
class RankReader {
 public:
  RankReader(Trace& trace, GroupTable& groups, Notes& notes)
      : trace_(trace), groups_(groups), notes_(notes) {}

  HeaderMessage read(const RankFile& file);

 private:
  struct TextHash {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    std::size_t operator()(std::string_view text) const {
      return std::hash<std::string_view>()(text);
    }
  };

  /// Things that hold for many nodes, and are said once.
  enum class NoteKind : std::uint8_t { kInvalid, kOffGpu, kRooted, kToItself, kUntimed };

  HeaderMessage read_header(std::string_view& bytes) const;
  void read_nodes(std::string_view bytes, const HeaderMessage& header, bool is_whole);
  void add(const NodeMessage& message, Node& node);
  void add_collective(const NodeMessage& message, Node& node);
  void add_work(const NodeMessage& message, Node& node);
  void add_message(const NodeMessage& message, Node& node, NodeKind kind);
  Time duration_of(const NodeMessage& message) const;
  Bytes size_of(const NodeMessage::Number& given) const;
  int name_index(std::string_view name);
  void join_channel(Node& node, int peer_offset, std::int64_t tag, int group);
  void note_once(NoteKind kind);

  void resolve_dependencies();
  void sort_nodes();

  int last_node() const { return static_cast<int>(graph_.nodes.size()) - 1; }
  [[noreturn]] void refuse(int node, const std::string& problem) const {
    trace_.refuse(rank_, node, problem);
  }
  [[noreturn]] void refuse(const std::string& problem) const { refuse(last_node(), problem); }
  [[noreturn]] void refuse_after_last(const std::string& problem, const std::string& advice) const;

  Trace& trace_;
  GroupTable& groups_;
  Notes& notes_;
  std::unordered_map<std::string, int, TextHash, std::equal_to<>> names_;
  unsigned noted_ = 0;

  // Of the file being read.
  std::string bytes_;
  RankTrace rank_;
  const std::shared_ptr<Graph> scratch_ = std::make_shared<Graph>();
  Graph& graph_ = *scratch_;
  std::vector<std::uint64_t> dependency_ids_;
  std::map<std::tuple<NodeKind, int, std::int64_t, int>, int> channels_;
};

}  // namespace astra::chakra
