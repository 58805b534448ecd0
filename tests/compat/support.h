#pragma once

#include <astra/api.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// As a user's program does, from outside the namespace.
using namespace astra;

namespace compat {

/// Whether these are the values from 0, in order, of an enumeration of one byte.
template <class... Enum>
constexpr bool counts_from_zero(Enum... values) {
  int next = 0;
  return ((sizeof(values) == 1 && static_cast<int>(values) == next++) && ...);
}

/// The table opens with these names, for the values from 0 in order.
template <class Enum, std::size_t kRows>
void expect_table(const std::array<Named<Enum>, kRows>& table,
                  const std::vector<std::string_view>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    EXPECT_EQ(table.at(i).name, names[i]);
    EXPECT_EQ(table.at(i).value, static_cast<Enum>(i));
  }
}

/// The table opens with these names, for the members of `owner` that have these values.
template <class Owner, std::size_t kRows>
void expect_constants(const std::array<Constant<Owner>, kRows>& table, const Owner& owner,
                      const std::vector<std::pair<std::string_view, double>>& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(std::pair(table.at(i).name, owner.*table.at(i).member), expected[i]);
  }
}

/// GPUs that each have a node and a NIC of 50 GB/s to themselves, on one switch. Packets have no
/// headers and the library adds no time, so bytes take their size over that rate, and 1 µs on
/// wires.
inline Simulator star(int gpus) {
  Simulator cluster = Simulator::from_text(
      R"({"fabric": "fat-tree", "gpu": "H100", "gpus_per_node": 1, "header_bytes": 0,
          "nic": {"bandwidth": "400Gbps"}, "packet": {"congestion_control": "none"}, "gpus": )" +
      std::to_string(gpus) + "}");
  cluster.settings.profile = "ideal";
  return cluster;
}

/// Takes 1 ms through a NIC of `star`.
inline constexpr Bytes kMillisecondOfBytes{50'000'000};

/// A file that lasts as long as this does, in a folder of its own.
class ScratchFile {
 public:
  ScratchFile(const std::string& name, const std::string& content) {
    std::string folder = testing::TempDir() + "simai-compat-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
    path_ = std::filesystem::path(folder) / name;
    std::ofstream(path_, std::ios::binary) << content;
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::filesystem::remove_all(path_.parent_path()); }

  std::string path() const { return path_.string(); }

 private:
  std::filesystem::path path_;
};

}  // namespace compat
