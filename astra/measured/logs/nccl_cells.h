#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "astra/measured/logs/nccl_tests.h"
#include "system/core/cluster.h"

// The fields of one line of nccl-tests output.

namespace astra::nccl_cells {

using Fields = std::span<const std::string_view>;

/// Where a row's timings stand, counted from the first. The columns before them may be blank.
struct Columns {
  std::size_t count = 8;
  std::optional<std::size_t> in_place = 4;
};

/// The count of fields if `word` is not among them.
std::size_t position_of(Fields fields, std::string_view word);

std::optional<double> figure(std::string_view field, double most = 1e12);

/// The number that follows `word`.
std::optional<double> figure_after(Fields fields, std::string_view word, double most = kMostGpus);

bool is_data_type(std::string_view field);

std::optional<Columns> read_columns(Fields fields);

/// From the first three fields.
std::optional<NcclTable::Timing> read_timing(Fields fields);

Fields without_timestamp(Fields fields);

/// Fills the row's next timings from a piece of its line, and says if it held any. A piece has no
/// columns to go by, so a timing is three figures of which the second is the size over the first.
bool add_piece(NcclTable::Row& row, Fields fields);

}  // namespace astra::nccl_cells
