#include "astra/report/text/text_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "system/input/json/json_input.h"

namespace astra {

std::string csv_text(std::string_view text) {
  const bool is_formula = text.substr(0, 1).find_first_of("=+-@\t\r") == 0;
  std::string cell = is_formula ? "'" + std::string(text) : std::string(text);
  const auto needs_quotes = [](char c) { return c == ',' || c == ';' || c == '"' || c < ' '; };
  if (std::ranges::none_of(cell, needs_quotes)) return cell;
  return '"' + boost::replace_all_copy(cell, "\"", "\"\"") + '"';
}

std::string xml_text(std::string_view text) {
  std::string escaped = terminal_text(text);
  boost::replace_all(escaped, "&", "&amp;");
  boost::replace_all(escaped, "<", "&lt;");
  boost::replace_all(escaped, ">", "&gt;");
  boost::replace_all(escaped, "\"", "&quot;");
  return escaped;
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:_";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) {
    return std::string(text);
  }
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

std::string terminal_text(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(
      shown, [](unsigned char c) { return c < ' '; }, '?');
  return shown;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string with_commas(double count) {
  std::string digits = fmt::format("{:.0f}", count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string json_string(std::string_view text) { return JsonValue::quoted(text); }

std::string note_lines(const Notes& notes, std::string_view before, std::string_view after) {
  std::string text;
  for (const std::string& note : notes.assumptions()) {
    text += fmt::format("{}{}{}\n", before, terminal_text(note), after);
  }
  return text;
}

void add_notes_json(nlohmann::ordered_json& object, const Notes& notes) {
  object["assumptions"] = notes.assumptions();
  object["warnings"] = notes.warnings();
}

std::string share_bar(double share) {
  constexpr double kBarWidth = 40;
  const std::string bar(std::lround(share * kBarWidth), '#');
  return fmt::format("{:>6.1f}%{}{}", 100 * share, bar.empty() ? "" : "  ", bar);
}

}  // namespace astra
