#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <random>
#include <string>

#include "astra/api/job_runs.h"

namespace astra::test {

using testing::HasSubstr;

/// From a topology file's text.
Topology topology(const std::string& text);

/// H100 servers with round figures: NICs of 50 GB/s, NVLink of 400 GB/s, and neither latency nor
/// packet headers. `keys` are further JSON keys, each after a comma.
Topology plain_cluster(const std::string& fabric, int gpus, const std::string& keys = "");
inline constexpr double kNicBytesPerMicrosecond = 50e3;
inline constexpr double kNvlinkBytesPerMicrosecond = 400e3;

/// Wire rate, and ring collectives.
Settings ideal(const std::string& backend = "flow");

/// A transformer workload with these header keys, and a row count to match.
std::string workload_text(const std::string& keys, const std::vector<std::string>& rows);

Outcome run(const std::string& workload, const Topology& cluster,
            const Settings& settings = ideal(), const TextJobOptions& options = {});

/// The message of the InputError that `action` throws.
std::string refusal(const std::function<void()>& action);

/// A folder that is removed with all in it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string path(const std::string& name) const { return folder_ / name; }
  std::string write(const std::string& name, const std::string& content) const;
  std::string read(const std::string& name) const;

 private:
  std::filesystem::path folder_;
};

struct CommandResult {
  int status;
  std::string out;
  std::string err;
};

/// Runs simai in this process, with its output going to "out" in `scratch`.
CommandResult simai(const Scratch& scratch, std::vector<std::string> words);

/// The folder of third-party inputs, or an empty path.
std::filesystem::path shared_folder();

/// Seeded choices for tests that make up their own inputs.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

 private:
  std::mt19937 engine_;
};

struct RandomJob {
  std::string workload;
  std::string topology;
  std::string schedule;
};

/// A small job with every kind of traffic, on some fabric. No size passes 2^`size_bits`.
RandomJob random_job(unsigned seed, int size_bits);

}  // namespace astra::test
