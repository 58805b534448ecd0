#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "system/input/line_stream.h"

namespace astra {

/// Walks through a JSON file of any length, and keeps only the block that it is in.
///
/// It is here, beside nlohmann's parser, for the files of profilers: Python writes NaN and Infinity
/// into them, which that parser stops at, and they are large enough for its speed to matter.
class JsonStream {
 public:
  /// Lists are checked, but only their items come up.
  enum class Token : std::uint8_t {
    kObject,
    kObjectEnd,
    kKey,
    kString,
    kNumber,  ///< Also true, false and null, which count as NaN.
    kEnd,
    kBroken,  ///< Cut short, too deep, or no JSON.
  };

  explicit JsonStream(LineStream stream);

  /// Not to be called again after `kEnd` or `kBroken`.
  Token next();
  /// Of a key or a string. It lasts until the next token.
  std::string_view text() const { return text_; }
  double number() const { return number_; }
  /// That of the last character read.
  int line() const;

 private:
  enum class Due : std::uint8_t { kValue, kKey, kColon, kComma };

  std::optional<Token> take_mark(char mark);
  Token take_string();
  Token take_word();
  bool read_more();

  LineStream stream_;
  std::string block_;
  std::size_t at_ = 0;
  int block_line_ = 1;

  std::string closers_;  ///< Of the objects and lists that are open, the innermost last.
  Due due_ = Due::kValue;
  bool just_opened_ = false;

  std::string_view text_;
  std::string unescaped_;
  double number_ = 0;
};

}  // namespace astra
