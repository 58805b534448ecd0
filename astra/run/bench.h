#pragma once

#include <string_view>
#include <vector>

#include "astra/run/simulate.h"

namespace astra {

struct DataType {
  std::string_view name = "float";
  int bytes = 4;
};

/// One run of an nccl-tests program, with that program's defaults.
struct Bench {
  Collective collective = Collective::kAllReduce;
  int ranks = 1;  ///< The cluster's first GPUs.
  Bytes least = mebibytes(32);
  Bytes most = mebibytes(32);
  int factor = 1;  ///< From one size to the next; if it is 1, `step` is added instead.
  Bytes step = mebibytes(1);
  DataType type;
};

struct BenchRow {
  Bytes size;          ///< Rounded down to whole elements.
  std::int64_t count;  ///< Elements; those of one rank, where the ranks divide the buffer.
  Time time;
  double algbw;  ///< In GB/s.
  double busbw;
};

/// The sizes that it runs, before they are rounded to whole elements.
std::vector<Bytes> sizes_of(const Bench& bench);

/// In nccl-tests each rank sends to the next, so a message between domains sets the pace.
Communicator bench_communicator(Collective collective, int ranks, const ClusterShape& cluster);

std::vector<BenchRow> run_bench(const Bench& bench, const Topology& topology,
                                const Settings& settings, Notes& notes);

}  // namespace astra
