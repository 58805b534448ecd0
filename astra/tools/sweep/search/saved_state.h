#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace astra {

/// Of this simai's version and presets, on which every time depends.
std::uint64_t program_digest();

/// The file in which a sweep keeps its results so far: a heading that names the format, the program
/// and the inputs, then whole lines. It is only ever added to, so a kill can tear no more than its
/// end.
class SavedState {
 public:
  /// Opens or starts the file, and keeps other sweeps from it. One from another program is set
  /// aside. Throws an InputError for one from this program and inputs with another digest.
  SavedState(std::filesystem::path path, std::uint64_t inputs, std::uint64_t program = 0);

  /// Where the file of another program is now, if there was one.
  const std::optional<std::filesystem::path>& set_aside() const { return set_aside_; }
  /// The whole lines that it held when it was opened.
  const std::string& lines() const { return lines_; }
  void add(std::string_view lines);
  /// For a sweep whose results are all written.
  void remove();

 private:
  void copy_aside();
  [[noreturn]] void cannot_write() const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string lines_;
  std::optional<std::filesystem::path> set_aside_;
};

}  // namespace astra
