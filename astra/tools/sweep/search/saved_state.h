#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace astra {

/// The file in which a sweep keeps its results so far: a heading that names the format and the
/// inputs, then whole lines. It is only ever added to, so a kill can tear no more than its end.
class SavedState {
 public:
  /// Opens or starts the file, and keeps other sweeps from it. Throws an InputError if it is from
  /// inputs with another digest.
  SavedState(std::filesystem::path path, std::uint64_t inputs);

  /// The whole lines that it held when it was opened.
  const std::string& lines() const { return lines_; }
  void add(std::string_view lines);
  /// For a sweep whose results are all written.
  void remove();

 private:
  [[noreturn]] void cannot_write() const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string lines_;
};

}  // namespace astra
