#include "astra/cli/output_folder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "astra/cli/signals.h"
#include "astra/report/text/text_output.h"
#include "system/core/error.h"

namespace astra {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& path, const std::error_code& error) {
  const bool is_full = error == std::errc::no_space_on_device || error.value() == EDQUOT ||
                       error == std::errc::file_too_large;
  throw RunError(fmt::format("{}: cannot write here ({}); {}choose another folder with -o",
                             path.string(), error.message(), is_full ? "make room, or " : ""));
}

/// Files that are removed again unless they have been renamed.
class Drafts {
 public:
  Drafts() = default;
  Drafts(const Drafts&) = delete;
  Drafts& operator=(const Drafts&) = delete;
  ~Drafts() {
    std::error_code ignored;
    for (const fs::path& target : targets_) fs::remove(draft_of(target), ignored);
  }

  void add(const fs::path& target, const std::string& content) {
    if (std::error_code ignored; fs::is_directory(target, ignored))
      cannot_write(target, std::make_error_code(std::errc::is_a_directory));
    targets_.push_back(target);
    std::ofstream file(draft_of(target), std::ios::binary);
    file << content;
    file.close();
    if (!file) cannot_write(target, {errno, std::generic_category()});
  }

  void publish() const {
    for (const fs::path& target : targets_) {
      std::error_code error;
      fs::rename(draft_of(target), target, error);
      if (error) cannot_write(target, error);
    }
  }

 private:
  static fs::path draft_of(const fs::path& target) {
    return target.parent_path() / fmt::format(".{}.{}", target.filename().string(), getpid());
  }

  std::vector<fs::path> targets_;
};

}  // namespace

OptionGroup OutputFolder::options() {
  return {"Output",
          {{"output,o", "DIR", "the folder for result files (default: results)"},
           {"prefix,r", "TEXT", "goes before each file's name"},
           {"json", "", "print JSON in place of the table"},
           {"help,h", "", "print this help"}}};
}

OutputFolder::OutputFolder(const Arguments& arguments)
    : folder_(arguments.text("output").value_or("results")),
      prefix_(arguments.text("prefix").value_or("")) {
  if (prefix_.find('/') != std::string::npos) {
    throw InputError(
        "-r is the start of a file's name and cannot hold a '/'; name the folder with -o");
  }
}

void OutputFolder::check_writable() const {
  std::error_code ignored;
  fs::path existing = fs::absolute(folder_ / ".");
  while (!fs::exists(existing, ignored) && existing.has_relative_path())
    existing = existing.parent_path();
  if (access((existing / ".").c_str(), W_OK) != 0)
    cannot_write(folder_, {errno, std::generic_category()});
}

std::string OutputFolder::write(const std::vector<OutputFile>& files) const {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) cannot_write(folder_, error);
  const InterruptionDelay delay;
  Drafts drafts;
  std::vector<std::string> paths;
  for (const OutputFile& file : files) {
    const fs::path path = path_of(file.name);
    drafts.add(path, file.content);
    if (InterruptionDelay::is_interrupted()) throw RunError("interrupted");
    paths.push_back(terminal_text(path.string()));
  }
  drafts.publish();
  return fmt::format("\nWrote {}\n", fmt::join(paths, ", "));
}

}  // namespace astra
