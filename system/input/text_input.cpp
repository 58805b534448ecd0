#include "system/input/text_input.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <utility>
#include "system/input/line_stream.h"

namespace astra {
namespace {

/// No replacement is longer than what it replaces.
constexpr auto kPlainForms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\r\n", "\n"},
    {"\r", "\n"},
    {"\xEF\xBB\xBF", ""},  // A byte-order mark. Files that were joined have several.
    {"\xC2\xA0", " "},     // No-break spaces: the plain, the figure's and the narrow.
    {"\xE2\x80\x87", " "},
    {"\xE2\x80\xAF", " "},
    {"\xE2\x80\x8B", ""},  // A zero-width space.
});

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::u16string units;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto first = static_cast<unsigned char>(bytes[i]);
    const auto second = static_cast<unsigned char>(bytes[i + 1]);
    units.push_back(static_cast<char16_t>(big_endian ? first << 8 | second : second << 8 | first));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

/// Where `start` is found, puts `to` in place of the `length(place)` bytes there, unless that is 0.
/// It works in place, so the length must not be less than that of `to`.
template <class Length>
void replace_each(std::string& text, std::string_view start, std::string_view to,
                  const Length& length) {
  std::size_t kept = 0;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(start, at)) != std::string::npos;) {
    const std::size_t taken = length(at);
    if (taken > 0) {
      std::char_traits<char>::move(&text[kept], &text[done], at - done);
      kept += at - done;
      kept += to.copy(&text[kept], to.size());
      done = at + taken;
    }
    at += std::max<std::size_t>(taken, 1);
  }
  text.erase(kept, done - kept);
}

/// Windows' own code pages write a no-break space as a byte that in UTF-8 never stands alone.
void replace_lone_no_break_spaces(std::string& text) {
  replace_each(text, "\xA0", " ", [&](std::size_t at) -> std::size_t {
    return at == 0 || static_cast<unsigned char>(text[at - 1]) < 0x80 ? 1 : 0;
  });
}

void remove_colour_codes(std::string& text) {
  replace_each(text, "\x1B[", "", [&](std::size_t at) -> std::size_t {
    const std::size_t end = text.find_first_not_of("0123456789;", at + 2);
    return end != std::string::npos && text[end] == 'm' ? end + 1 - at : 0;
  });
}

/// Leaves their lines empty, so that the others keep their numbers.
void remove_fences(std::string& text) {
  replace_each(text, "```", "", [&](std::size_t at) -> std::size_t {
    if (at > 0 && text[at - 1] != '\n') return 0;
    return std::min(text.find('\n', at), text.size()) - at;
  });
}

std::vector<std::string_view> split(std::string_view line, bool at_commas) {
  const auto separates = [&](char c) {
    return c == ' ' || c == '\t' || c == ';' || (at_commas && c == ',');
  };
  std::vector<std::string_view> fields;
  fields.reserve(16);
  for (std::size_t start = 0, end = 0; start < line.size(); start = ++end) {
    if (line[start] == ' ') continue;  // Most of a table's padded columns.
    while (end < line.size() && !separates(line[end])) ++end;
    std::string_view field = line.substr(start, end - start);
    const auto is_junk = [](char c) { return c == '"' || c == ','; };
    if (!field.empty() && (is_junk(field.front()) || is_junk(field.back())))
      field = trim(field, "\",");
    if (!field.empty()) fields.push_back(field);
  }
  return fields;
}

}  // namespace

TextFile decode_text(std::string name, std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    bytes = from_utf16(bytes, bytes[0] == '\xFE');
  }
  if (bytes.find('\0') != std::string::npos) {
    throw InputError({name},
                     "this is binary data, or UTF-16 with no byte-order mark; "
                     "give a text file saved as UTF-8");
  }
  for (const auto& [saved, plain] : kPlainForms) {
    replace_each(bytes, saved, plain, [length = saved.size()](std::size_t) { return length; });
  }
  replace_lone_no_break_spaces(bytes);
  remove_colour_codes(bytes);
  remove_fences(bytes);
  return {std::move(name), std::move(bytes)};
}

TextFile read_text_file(const std::string& path, int most_lines) {
  return {path, LineStream(path).whole(most_lines)};
}

std::vector<Line> content_lines(const TextFile& file) {
  std::vector<Line> lines;
  std::string_view rest = file.text;
  for (int number = 1; !rest.empty(); ++number) {
    const std::size_t end = std::min(rest.find('\n'), rest.size());
    const std::string_view line = trim(rest.substr(0, end));
    if (!trim(line, " \t,;\"").empty() && line[0] != '#') lines.push_back({number, line});
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return lines;
}

std::vector<std::string_view> split_fields(std::string_view line, std::size_t expected) {
  std::vector<std::string_view> fields = split(line, false);
  return fields.size() < expected ? split(line, true) : fields;
}

std::string_view trim(std::string_view text, std::string_view junk) {
  const auto is_junk = [&](char c) { return std::ranges::find(junk, c) != junk.end(); };
  while (!text.empty() && is_junk(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_junk(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = lower_case(c);
  return result;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(
      shown, [](unsigned char c) { return c < ' '; }, ' ');
  return fmt::format("'{}{}'", shown, text.size() > kLongest ? "..." : "");
}

}  // namespace astra
