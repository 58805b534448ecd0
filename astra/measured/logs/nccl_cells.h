#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "astra/measured/logs/nccl_tests.h"

// The fields of one line of nccl-tests output.

namespace astra::nccl_cells {

using LineWords = std::span<const std::string_view>;

/// Where a row's timings stand, counted from the first. The columns before them may be blank.
struct Columns {
  std::size_t count = 8;
  std::optional<std::size_t> in_place = 4;
};

/// The count of fields if `word` is not among them.
std::size_t position_of(LineWords fields, std::string_view word);

std::optional<double> figure(std::string_view field, double most = 1e12);

/// The number that follows `word`.
std::optional<double> figure_after(LineWords fields, std::string_view word,
                                   double most = kMostGpus);

bool is_data_type(std::string_view field);

std::optional<Columns> read_columns(LineWords fields);

/// From the first three fields.
std::optional<NcclTable::Timing> read_timing(LineWords fields);

LineWords without_timestamp(LineWords fields);

/// Fills the row's next timings from a piece of its line, and says if it held any. A piece has no
/// columns to go by, so a timing is three figures of which the second is the size over the first.
bool add_piece(NcclTable::Row& row, LineWords fields);

}  // namespace astra::nccl_cells
