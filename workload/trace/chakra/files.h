#pragma once

#include <string>
#include <vector>

#include "system/core/error.h"

namespace astra::chakra {

struct RankFile {
  int rank;
  std::string path;
};

struct TraceFiles {
  std::string prefix;           ///< With its folder.
  std::vector<RankFile> files;  ///< In order of rank, and never empty.
  bool one_was_named = false;
};

/// Whether `path` is a folder, a file that ends in .et or .et.gz, or the prefix of such files.
bool names_trace(const std::string& path);

/// The files PREFIX.RANK.et or .et.gz that `path` stands for.
TraceFiles find_files(const std::string& path, Notes& notes);

/// Reads a file into `bytes`, inflating it if it is gzipped. Returns false if the gzip stream
/// breaks off, and leaves what came before the break.
bool read_inflated(const std::string& path, std::string& bytes);

}  // namespace astra::chakra
