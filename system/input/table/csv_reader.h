#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;

namespace astra {

/// Divides text into rows and cells, with quotes as in RFC 4180. A quote where that allows none,
/// as in `5" disk`, stands for itself.
class CsvReader {
 public:
  explicit CsvReader(char separator);

  /// Takes the first row off `text`. A quoted cell may span lines. The cells have no spaces round
  /// them, and are parts of one string, which lasts until the next row is taken.
  const std::vector<std::string_view>& take_row(std::string_view& text);
  /// The same for one line, which must last as long as its cells.
  const std::vector<std::string_view>& split(std::string_view line);

  /// Whether that row's last cell ran to the end of the text for want of its closing quote.
  bool in_open_quote() const { return in_open_quote_; }

 private:
  void parse(std::string_view line);
  static void add_cell(void* text, std::size_t size, void* reader);
  static void note_row_end(int terminator, void* reader);

  std::unique_ptr<csv_parser, void (*)(csv_parser*)> parser_;
  std::string texts_;              ///< The row's cells, each after a separator.
  std::vector<std::size_t> ends_;  ///< Of each cell in `texts_`.
  std::vector<std::string_view> cells_;
  bool row_ended_ = false;
  bool in_open_quote_ = false;
};

}  // namespace astra
