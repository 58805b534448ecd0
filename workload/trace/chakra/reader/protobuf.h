#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace astra::chakra {

/// Bytes that are not the message they should be.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What is used of a file's first message. Only our own exports have any of it.
struct HeaderMessage {
  std::optional<std::int64_t> schema;
  std::optional<std::int64_t> ranks;
  std::optional<std::int64_t> nodes;
};

/// What is used of a node. The texts point into the message.
struct NodeMessage {
  using Number = std::optional<std::int64_t>;

  std::uint64_t id = 0;
  std::string_view name;
  std::uint64_t type = 0;
  std::uint64_t microseconds = 0;
  std::string_view inputs;

  Number is_cpu_op, num_ops, comm_type, comm_size, comm_src, comm_dst, comm_tag;
  std::string pg_name;
  Number picoseconds, buffer_bytes, pass, stream, gpu_share, queued;
  std::string_view group_kind, worker;
};

/// Takes a length and that many bytes off the front of `bytes`. Nothing if they end before that.
std::optional<std::string_view> take_message(std::string_view& bytes);

HeaderMessage parse_header(std::string_view message);

/// Appends the ids that the node depends on to `dependencies`.
NodeMessage parse_node(std::string_view message, std::vector<std::uint64_t>& dependencies);

}  // namespace astra::chakra
