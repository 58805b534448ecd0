#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "system/core/limits.h"
#include "system/input/text/text_decoder.h"

namespace astra {

using LineVisitor = std::function<void(std::string_view line)>;

/// A text file or a pipe of any length, decoded as `decode_text` does but a block at a time, since
/// a log can run to gigabytes. Throws an InputError if it cannot be read, or is not text.
class LineStream {
 public:
  explicit LineStream(std::string path);

  const std::string& path() const { return path_; }

  /// The first 64 KiB or so, by which to tell the format. They are still to be visited.
  std::string_view head() const { return text_; }

  /// Each line without its end, the last even if it is empty. One of over `longest` bytes may
  /// come in pieces. A crash, or two writers, can leave a hole of zero bytes in a log: a line with
  /// one comes as a single character that no reader understands.
  void for_each(const LineVisitor& visit, std::size_t longest = std::size_t{1} << 16U) &&;

  /// The next block of text, or an empty one at the end.
  std::string take();

  /// All the text, for a format that is not read a line at a time.
  std::string whole(int most_lines = kMostFileRows) &&;

 private:
  bool append_block();

  std::string path_;
  TextDecoder decoder_;
  std::string text_;
  bool at_start_ = true;
  bool has_holes_ = false;
};

/// A warning to give at the first of `lines` lines that a reader left out.
std::string not_understood(std::int64_t lines);

inline void for_each_line(const std::string& path, const LineVisitor& visit) {
  LineStream(path).for_each(visit);
}

}  // namespace astra
