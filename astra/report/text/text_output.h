#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "system/core/error.h"
#include "system/input/json/json_output.h"

// What reports share: a user's text made safe for each kind of output, and pieces of layout.

namespace astra {

/// Quoted where needed, and with a leading apostrophe if a spreadsheet would run it as a formula.
std::string csv_text(std::string_view text);
std::string xml_text(std::string_view text);
/// As one word of a POSIX shell.
std::string shell_word(std::string_view text);
/// Without control characters.
std::string terminal_text(std::string_view text);
/// Such as "1 tier" or "3 tiers".
std::string counted(std::int64_t count, std::string_view noun);
/// The nearest whole number, such as "131,072".
std::string with_commas(double count);
/// In quotes, and valid UTF-8 whatever it holds.
std::string json_string(std::string_view text);

/// A line for each assumption, between `before` and `after`.
std::string note_lines(const Notes& notes,
                       std::string_view before = "Note: ", std::string_view after = ".");
/// Adds "assumptions" and "warnings".
void add_notes_json(nlohmann::ordered_json& object, const Notes& notes);

/// A share from 0 to 1 as a percentage and a bar, such as "  12.5%  #####".
std::string share_bar(double share);

}  // namespace astra
