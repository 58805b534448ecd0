#include "system/input/line_stream.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include <filesystem>
#include "system/input/text_input.h"

namespace astra {
namespace {

constexpr std::size_t kBlock = std::size_t{1} << 16U;
/// A larger file's lines are counted before it is kept, so that a refusal costs no memory.
constexpr std::size_t kCountedFirst = std::size_t{1} << 25U;

/// A binary format has a zero byte in its first few.
constexpr std::size_t kLeastText = 64;
/// Stands for the zero bytes of a hole. It is ASCII's mark for what was lost.
constexpr char kLost = '\x1A';

/// Whether the end may be within a CRLF, a character of several bytes, or a colour code.
bool ends_midway(std::string_view block) {
  constexpr std::size_t kLongestColourCode = 24;
  const auto tail = [&](std::size_t size) {
    return block.substr(block.size() - std::min(size, block.size()));
  };
  return std::ranges::any_of(tail(2), [](unsigned char c) { return c == '\r' || c >= 0x80; }) ||
         tail(kLongestColourCode).find('\x1B') != std::string_view::npos;
}

/// Refuses a file once the text that it is given has too many lines.
class LineBudget {
 public:
  LineBudget(const std::string& path, int most) : path_(path), most_(most), left_(most) {}

  void spend(std::string_view text) {
    for (std::size_t at = 0; (at = text.find('\n', at)) != std::string_view::npos; ++at) {
      if (left_-- > 0) continue;
      throw InputError({path_}, fmt::format("the file passes the limit of {} lines; check the "
                                            "path, or split the file",
                                            most_));
    }
  }

 private:
  const std::string& path_;
  int most_;
  int left_;
};

}  // namespace

LineStream::LineStream(std::string path) : path_(std::move(path)), file_(path_, std::ios::binary) {
  append_block();
}

std::string LineStream::read(std::size_t most) {
  std::string bytes(most, '\0');
  file_.read(bytes.data(), std::ssize(bytes));
  if (file_.bad() || !file_.is_open()) {
    throw InputError({path_}, fmt::format("cannot read the file ({}); check the path",
                                          std::generic_category().message(errno)));
  }
  bytes.resize(file_.gcount());
  return bytes;
}

bool LineStream::append_block() {
  std::string block = read(kBlock);
  if (block.empty()) return false;
  while (file_ && block.size() < 2 * kBlock && ends_midway(block)) block += read(2);
  block.insert(0, mark_);
  const bool is_first = std::exchange(at_start_, false);
  if (is_first && (block.starts_with("\xFF\xFE") || block.starts_with("\xFE\xFF"))) {
    mark_ = block.substr(0, 2);
  }
  if (is_first && block.starts_with("\x1F\x8B")) {
    throw InputError({path_}, "this file is compressed; unpack it with gunzip");
  }
  const std::size_t zero = mark_.empty() ? block.find('\0') : std::string::npos;
  if (zero != std::string::npos && (!is_first || zero >= kLeastText)) {
    has_holes_ = true;
    std::ranges::replace(block, '\0', kLost);
  }
  text_ += decode_text(path_, std::move(block)).text;
  return true;
}

void LineStream::for_each(const LineVisitor& visit, std::size_t longest) && {
  bool in_hole = false;
  const auto pass_on = [&](std::string_view line) {
    const bool is_damaged = has_holes_ && line.find(kLost) != std::string_view::npos;
    if (!is_damaged || !in_hole) visit(is_damaged ? std::string_view(&kLost, 1) : line);
    in_hole = is_damaged && line.size() > longest;
  };
  std::size_t searched = 0;
  do {
    std::size_t start = 0;
    for (std::size_t end = searched; (end = text_.find('\n', end)) != std::string::npos;
         start = ++end) {
      pass_on(std::string_view(text_).substr(start, end - start));
    }
    text_.erase(0, start);
    if (text_.size() > longest) pass_on(std::exchange(text_, {}));
    searched = text_.size();
  } while (append_block());
  pass_on(text_);
}

std::string LineStream::take() {
  while (text_.empty() && append_block()) {
  }
  return std::exchange(text_, {});
}

std::string LineStream::whole(int most_lines) && {
  std::error_code is_pipe;
  const std::uintmax_t size = std::filesystem::file_size(path_, is_pipe);
  const std::size_t largest = is_pipe ? kLargestPipedFile : kLargestFile;
  const auto check_size = [&](std::uintmax_t bytes) {
    if (bytes <= largest) return;
    throw InputError({path_}, fmt::format("the file passes the limit of {} MiB{}", largest >> 20U,
                                          is_pipe ? " for a pipe; save it, and give its path"
                                                  : "; check the path, or split the file"));
  };
  if (!is_pipe) check_size(size);
  if (!is_pipe && size > kCountedFirst) {
    LineBudget lines(path_, most_lines);
    for (LineStream ahead(path_); !ahead.has_holes_ && ahead.append_block();) {
      lines.spend(ahead.take());
    }
  }

  std::string text;
  LineBudget lines(path_, most_lines);
  for (std::string block; !has_holes_ && !(block = take()).empty(); text += block) {
    check_size(text.size() + block.size());
    lines.spend(block);
    // Growing by doubling would for a moment hold the text twice.
    if (!text.empty()) text.reserve(is_pipe ? largest : size);
  }
  if (has_holes_) {
    throw InputError(
        {path_},
        "this is binary data, or text with zero bytes in it; give a text file saved as UTF-8");
  }
  return text;
}

std::string not_understood(std::int64_t lines) {
  return fmt::format("this line{} not understood, and left out",
                     lines == 1 ? " is" : fmt::format(" and {} more are", lines - 1));
}

}  // namespace astra
