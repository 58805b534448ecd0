#include "astra/tools/rings/tool.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "system/core/error.h"
#include "system/input/text/text_input.h"

namespace astra {
namespace {

[[noreturn]] void cannot_run(int error) {
  throw RunError("cannot run dot: " + std::generic_category().message(error));
}

/// A file in memory. Unlike a pipe it never fills, so neither process waits for the other.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content = {})
      : descriptor_(memfd_create("simai-dot", MFD_CLOEXEC)) {
    if (descriptor_ < 0) cannot_run(errno);
    if (pwrite(descriptor_, content.data(), content.size(), 0) != std::ssize(content)) {
      close(descriptor_);
      cannot_run(ENOSPC);
    }
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  std::string content() const {
    std::string bytes(lseek(descriptor_, 0, SEEK_END), '\0');
    if (pread(descriptor_, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) cannot_run(EIO);
    return bytes;
  }

 private:
  int descriptor_;
};

}  // namespace

std::string render_with_dot(const std::string& graph, const std::string& format) {
  const MemoryFile input(graph);
  const MemoryFile output;
  const MemoryFile complaints;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, complaints.descriptor(), STDERR_FILENO);
  std::string program = "dot";
  std::string option = "-T" + format;
  const std::array<char*, 3> words{program.data(), option.data(), nullptr};
  pid_t process = 0;
  const int error = posix_spawnp(&process, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) {
    throw RunError(
        "--draw needs Graphviz's dot, which is not on the PATH; install the package graphviz, or "
        "leave out --draw and render the printed graph elsewhere");
  }
  if (error != 0) cannot_run(error);
  int status = 0;
  while (waitpid(process, &status, 0) < 0) {
    if (errno != EINTR) cannot_run(errno);
  }
  if (status != 0) {
    throw RunError(fmt::format("dot failed with {}; try less of the graph, with --channel",
                               in_quotes(complaints.content())));
  }
  return output.content();
}

}  // namespace astra
