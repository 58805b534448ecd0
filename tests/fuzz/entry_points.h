#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "system/input/text/names.h"

namespace astra::fuzz {

/// Gives `bytes` to a family of parsers, and keeps any file that it needs in `folder`. A refusal is
/// a right answer. Any other exception is a fault, and is passed on.
using EntryPoint = void (*)(const std::string& bytes, const std::filesystem::path& folder);

std::span<const Named<EntryPoint>> entry_points();

}  // namespace astra::fuzz
