#pragma once

#include <optional>
#include <string>
#include <vector>

#include "system/input/table/csv_table.h"
#include "workload/compute/kernels.h"

// Measured times of single kernels. docs/methods/kernels.md lists the formats.

namespace astra {

/// One timing: of GEMMs, or of a pass of attention.
struct KernelRow {
  std::vector<Gemm> gemms;
  std::optional<FusedAttention> attention;
  bool backward = false;
  /// What the benchmark timed besides, such as the cast of an input: traffic, and launches.
  double other_bytes = 0;
  double other_us = 0;
  /// It ran on weights that were never set. Those switch few gates, so its clock stayed higher.
  bool idle_weights = false;
  Time time;
  Location where;

  /// Such as "fp8 GEMM".
  std::string kind() const;
  /// Such as "4096 x 8192 x 1024".
  std::string shape() const;
  bool is_training_sized() const;
  /// What the model expects of this benchmark: no power limit, and none of the user's own times.
  Time predicted(Accelerator gpu) const;
};

struct KernelTable {
  CsvTable csv;  ///< Less the rows that cannot be used, of which a note tells.
  std::vector<KernelRow> rows;
};

bool is_kernel_table(const TextFile& file);
/// Throws an InputError if it has a precision that `gpu` lacks, or no row that can be used.
KernelTable read_kernel_table(const TextFile& file, const Accelerator& gpu, Notes& notes);

}  // namespace astra
