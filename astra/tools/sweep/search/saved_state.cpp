#include "astra/tools/sweep/search/saved_state.h"

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "system/core/error.h"

namespace astra {
namespace {

constexpr int kStateSchema = 1;

}  // namespace

SavedState::SavedState(std::filesystem::path path, std::uint64_t inputs)
    : path_(std::move(path)), file_(nullptr, std::fclose) {
  std::error_code shown_by_open;
  std::filesystem::create_directories(path_.parent_path(), shown_by_open);
  file_.reset(std::fopen(path_.c_str(), "a+be"));
  if (!file_) cannot_write();
  // Some shared file systems have no locks; a sweep runs there all the same.
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError({path_},
                     "another sweep is using this; wait, or choose another folder with -o");
  }
  std::string text(std::filesystem::file_size(path_), '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file_.get()));

  const std::string heading =
      fmt::format("simai sweep state, schema {}, inputs {:016x}\n", kStateSchema, inputs);
  if (!text.starts_with(heading) && !heading.starts_with(text)) {
    throw InputError({path_, 1},
                     "this is an unfinished sweep of other inputs, or of another version of simai; "
                     "finish it with its own command, delete this file, or choose another folder "
                     "with -o");
  }
  text.resize(text.rfind('\n') + 1);
  if (ftruncate(fileno(file_.get()), std::ssize(text)) != 0) cannot_write();
  if (std::fseek(file_.get(), 0, SEEK_END) != 0) cannot_write();
  if (text.empty()) {
    add(heading);
  } else {
    lines_ = text.substr(heading.size());
  }
}

void SavedState::add(std::string_view lines) {
  if (std::fwrite(lines.data(), 1, lines.size(), file_.get()) != lines.size() ||
      std::fflush(file_.get()) != 0) {
    cannot_write();
  }
}

void SavedState::remove() { std::filesystem::remove(path_); }

void SavedState::cannot_write() const {
  throw RunError(fmt::format("{}: cannot write here ({}); choose another folder with -o",
                             path_.string(), std::generic_category().message(errno)));
}

}  // namespace astra
