#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace astra {

/// What works beside a GPU, and may hold it up.
enum class Worker : std::uint8_t { kNone, kHost, kOffload };

struct WorkerKind {
  Worker worker;
  std::string_view name;
  std::string_view awaited;  ///< What a GPU waits for, in a sentence.
  std::string_view remedy;
};

inline constexpr auto kWorkers = std::to_array<WorkerKind>(
    {{Worker::kHost, "host", "the host",
      "Try CUDA graphs, a larger micro-batch or less TP, so that each kernel outlasts its launch"},
     {Worker::kOffload, "offload", "offload copies",
      "Offload less, or recompute what does not fit"}});

/// Its place in `kWorkers`.
constexpr std::size_t index_of(Worker worker) { return static_cast<std::size_t>(worker) - 1; }

}  // namespace astra
