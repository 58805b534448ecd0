#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "system/core/error.h"
#include "system/core/limits.h"

namespace astra {

/// A file's content as plain UTF-8 with '\n' line ends, however it was saved.
struct TextFile {
  std::string name;
  std::string text;

  Location at(int line) const { return {name, line}; }
};

/// Undoes byte-order marks, UTF-16, CRLF or CR line ends, no-break and zero-width spaces, a
/// terminal's colour codes, and the ``` lines round a text that was copied from Markdown.
TextFile decode_text(std::string name, std::string bytes);

/// Throws an InputError for a file that is not text, or passes a limit.
TextFile read_text_file(const std::string& path, int most_lines = kMostFileRows);

struct Line {
  int number;
  std::string_view text;
};

/// It starts with '#', and not with a spreadsheet's error such as #N/A, which stands for data.
bool is_comment(std::string_view line);

/// The lines that hold more than separators or a '#' comment. They point into `file`.
std::vector<Line> content_lines(const TextFile& file);

/// Splits at spaces, tabs and semicolons, and drops quotes and commas around a field. Commas
/// split too if that leaves fewer than `expected` fields; so "1,024" in a line that is otherwise
/// whole stays one field, and is refused as a number rather than read as 1.
std::vector<std::string_view> split_fields(std::string_view line, std::size_t expected);

std::string_view trim(std::string_view text, std::string_view junk = " \t");

constexpr char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
std::string lower_case(std::string_view text);

/// A user's text for a message: in quotes, cut short, and without control characters.
std::string in_quotes(std::string_view text);

}  // namespace astra
