#include "system/input/json_stream.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "system/input/json_input.h"

namespace astra {
namespace {

/// A longer string has most likely lost its closing quote.
constexpr std::size_t kLongestToken = std::size_t{1} << 20U;

bool is_blank(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

bool ends_word(char c) { return c == ',' || c == '}' || c == ']' || is_blank(c); }

bool stands_for_itself(unsigned char c) { return c >= ' ' && c < 0x80 && c != '"' && c != '\\'; }

}  // namespace

JsonStream::JsonStream(LineStream stream) : stream_(std::move(stream)), block_(stream_.take()) {
  at_ = json_body(block_).data() - block_.data();
}

int JsonStream::line() const {
  return block_line_ + static_cast<int>(std::count(block_.data(), block_.data() + at_, '\n'));
}

JsonStream::Token JsonStream::next() {
  while (at_ < block_.size() || read_more()) {
    const char first = block_[at_];
    if (is_blank(first)) {
      ++at_;
    } else if (first == '"' && (due_ == Due::kKey || due_ == Due::kValue)) {
      return take_string();
    } else if (due_ == Due::kValue && first != '{' && first != '[' && first != ']') {
      return take_word();
    } else if (const auto token = take_mark(block_[at_++])) {
      return *token;
    }
  }
  return closers_.empty() && due_ == Due::kComma ? Token::kEnd : Token::kBroken;
}

std::optional<JsonStream::Token> JsonStream::take_mark(char mark) {
  const bool may_close = std::exchange(just_opened_, false) || due_ == Due::kComma;
  if (due_ == Due::kValue && (mark == '{' || mark == '[')) {
    if (closers_.size() == kDeepestNesting) return Token::kBroken;
    closers_ += mark == '{' ? '}' : ']';
    due_ = mark == '{' ? Due::kKey : Due::kValue;
    just_opened_ = true;
  } else if (closers_.ends_with(mark) && may_close) {
    closers_.pop_back();
    due_ = Due::kComma;
  } else if (due_ == Due::kComma && mark == ',' && !closers_.empty()) {
    due_ = closers_.back() == '}' ? Due::kKey : Due::kValue;
  } else if (due_ == Due::kColon && mark == ':') {
    due_ = Due::kValue;
  } else {
    return Token::kBroken;
  }
  if (mark == '{') return Token::kObject;
  return mark == '}' ? std::optional(Token::kObjectEnd) : std::nullopt;
}

JsonStream::Token JsonStream::take_string() {
  bool is_plain = true;
  std::size_t size = 1;
  for (;;) {
    const std::string_view rest = std::string_view(block_).substr(at_);
    while (size < rest.size() && stands_for_itself(rest[size])) ++size;
    if (size >= rest.size()) {
      if (!read_more()) return Token::kBroken;
    } else if (rest[size] == '"') {
      break;
    } else {
      is_plain = false;
      size += rest[size] == '\\' ? 2 : 1;
    }
  }
  text_ = std::string_view(block_).substr(at_ + 1, size - 1);
  if (!is_plain) {
    const auto value = nlohmann::json::parse(block_.substr(at_, size + 1), nullptr, false);
    if (value.is_discarded()) return Token::kBroken;
    text_ = unescaped_ = value.get<std::string>();
  }
  at_ += size + 1;
  just_opened_ = false;
  due_ = due_ == Due::kKey ? Due::kColon : Due::kComma;
  return due_ == Due::kColon ? Token::kKey : Token::kString;
}

JsonStream::Token JsonStream::take_word() {
  std::size_t size = 0;
  while ((at_ + size < block_.size() || read_more()) && !ends_word(block_[at_ + size])) ++size;
  const std::string_view word = std::string_view(block_).substr(at_, size);
  number_ = std::numeric_limits<double>::quiet_NaN();
  const bool is_number =
      size > 0 && std::from_chars(word.begin(), word.end(), number_).ptr == word.end();
  if (!is_number && word != "true" && word != "false" && word != "null") return Token::kBroken;
  at_ += size;
  just_opened_ = false;
  due_ = Due::kComma;
  return Token::kNumber;
}

/// Adds a block to what is still unread.
bool JsonStream::read_more() {
  if (block_.size() - at_ > kLongestToken) return false;
  const std::string more = stream_.take();
  block_line_ = line();
  block_.erase(0, std::exchange(at_, 0));
  block_ += more;
  return !more.empty();
}

}  // namespace astra
