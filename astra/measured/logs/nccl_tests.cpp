#include "astra/measured/logs/nccl_tests.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>

#include "astra/measured/logs/nccl_cells.h"

namespace astra {
namespace {

using namespace nccl_cells;

constexpr std::string_view kTestSuffix = "_perf";

class NcclTestsReader {
 public:
  NcclTestsReader(std::string path, const NcclTestsOptions& options, Notes& notes)
      : path_(std::move(path)), options_(options), notes_(notes) {}

  void read_line(std::string_view line) {
    ++line_;
    const std::size_t mark = log_mark(line);
    const std::vector<std::string_view> fields = split_fields(line.substr(0, mark), kLeastFields);
    const bool is_log = mark != std::string_view::npos;
    output_.debug_lines += is_log ? 1 : 0;
    if (fields.empty() || read_row(fields, line, is_log) || is_log) return;
    if (read_failure(line) || read_preamble(fields)) return;
    const bool comment = line.find('#') != std::string_view::npos;
    const bool only_prefix = fields.size() == 1 && fields[0].ends_with(':');
    if (!comment && !only_prefix) skip(line_);
  }

  NcclTestsOutput finish() {
    end_run();
    if (output_.lines_not_understood > 0 && !output_.tables.empty()) {
      notes_.warn({path_, first_skipped_}, not_understood(output_.lines_not_understood));
    }
    if (half_rows_ > 0) {
      notes_.warn({path_, first_half_row_},
                  fmt::format("debug lines break up {} rows whose in-place timing is missing; set "
                              "NCCL_DEBUG_FILE to keep them apart",
                              half_rows_));
    }
    return std::move(output_);
  }

  int first_skipped() const { return first_skipped_; }

 private:
  static constexpr std::size_t kLeastFields = 6;

  /// Where the text of a line that NCCL or RCCL logged begins.
  static std::size_t log_mark(std::string_view line) {
    constexpr std::string_view kLibrary = "CCL ";
    const std::size_t mark = line.find(kLibrary);
    if (mark == std::string_view::npos) return mark;
    const std::string_view rest = line.substr(mark + kLibrary.size());
    const auto opens = [&](const char* word) { return rest.starts_with(word); };
    const bool logged = std::ranges::any_of(std::array{"INFO", "WARN", "TRACE", "version"}, opens);
    return logged ? mark : std::string_view::npos;
  }

  void fail(int line, std::string text) {
    if (!std::exchange(failed_, true)) output_.failures.push_back({line, std::move(text)});
  }

  /// "HOST: Test NCCL failure common.cu:958 'unhandled system error'", its trail of " .. HOST pid
  /// 7: Test failure common.cu:844", or "# Out of bounds values : 3 FAILED".
  bool read_failure(std::string_view line) {
    const auto holds = [&](const char* text) { return line.find(text) != std::string_view::npos; };
    if (holds("Out of bounds") && holds("FAILED")) {
      fail(line_, "the test found wrong values in its results");
    } else if (holds("Test ") && (holds(" failure") || holds(" timeout"))) {
      fail(line_, fmt::format("a run failed with {}", in_quotes(line.substr(line.find("Test ")))));
    } else {
      return false;
    }
    return true;
  }

  void skip(int line) {
    if (output_.lines_not_understood++ == 0) first_skipped_ = line;
  }

  void end_unfinished_row() {
    if (!unfinished_) return;
    const auto [row, line] = *unfinished_;
    unfinished_.reset();
    if (!row.out_of_place) {
      skip(line);
      return;
    }
    if (columns_.in_place && !row.in_place && half_rows_++ == 0) first_half_row_ = line;
    keep(row, line);
  }

  void keep(const NcclTable::Row& row, int line) {
    if (table_.rows.empty()) table_.line = line;
    table_.rows.push_back(row);
  }

  /// A row is known by its size, count and type, whatever a launcher has put before them. The test
  /// prints those before it runs, so log lines may come between them and each timing.
  bool read_row(LineWords fields, std::string_view line, bool is_log) {
    for (std::size_t type = 2; type < fields.size(); ++type) {
      if (!is_data_type(fields[type]) || !figure(fields[type - 1], 1e18)) continue;
      const std::string_view cell = fields[type - 2];
      const auto size = figure(cell.substr(cell.find_last_of(":]") + 1), 1e18);
      if (!size || trim(line).starts_with('#')) continue;
      end_unfinished_row();
      const LineWords rest = without_timestamp(fields.subspan(type + 1));
      if (is_log) {
        add_piece(unfinished_.emplace(NcclTable::Row{Bytes::nearest(*size)}, line_).first, rest);
      } else if (rest.size() > columns_.count + 2 || !add_row(Bytes::nearest(*size), rest)) {
        skip(line_);
      }
      return true;
    }
    if (!unfinished_) return false;
    NcclTable::Row& row = unfinished_->first;
    if (!is_log && !row.out_of_place && add_row(row.size, without_timestamp(fields))) {
      unfinished_.reset();
      return true;
    }
    return add_piece(row, fields);
  }

  bool add_row(Bytes size, LineWords fields) {
    if (fields.size() < columns_.count) return false;
    const LineWords timings = fields.last(columns_.count);
    NcclTable::Row row{size, read_timing(timings)};
    if (!row.out_of_place && !same_name(timings[0], "N/A")) return false;
    if (columns_.in_place) {
      row.in_place = read_timing(timings.subspan(*columns_.in_place));
      if (!row.in_place && !same_name(timings[*columns_.in_place], "N/A")) return false;
    }
    if (!row.out_of_place && !row.in_place) return false;
    keep(row, line_);
    return true;
  }

  bool read_preamble(LineWords fields) {
    if (const auto columns = read_columns(fields)) {
      end_table();
      columns_ = *columns;
      return true;
    }
    if (position_of(fields, "Avg") < fields.size()) {
      table_.concluded = true;
      end_table();
    }
    return read_settings(fields) || read_device(fields) || read_test_name(fields);
  }

  /// "nThread 1 nGpus 8 minBytes 8 maxBytes 1024 ...", which each run prints once.
  bool read_settings(LineWords fields) {
    const auto most = figure_after(fields, "maxBytes", 1e18);
    if (!most) return false;
    end_run();
    table_.most = Bytes::nearest(*most);
    started_ = line_;
    return true;
  }

  /// "Rank 3 Group 0 Pid 81 on HOST device 3 [0x1b] NAME". Groups run side by side.
  bool read_device(LineWords fields) {
    const auto rank = figure_after(fields, "Rank");
    const std::size_t device = position_of(fields, "device");
    if (!rank || device + 3 >= fields.size() || device == 0) return false;
    end_table();
    ranks_ = std::max(ranks_, static_cast<int>(*rank) + 1);
    groups_ = std::max(groups_, static_cast<int>(figure_after(fields, "Group").value_or(0)) + 1);
    if (hosts_.emplace(fields[device - 1]).second) table_.hosts.emplace_back(fields[device - 1]);
    if (table_.gpu.empty()) {
      table_.gpu.assign(fields[device + 3].begin(), fields.back().end());
    }
    return true;
  }

  /// From the test's own first line, or from a command that was saved with its output.
  bool read_test_name(LineWords fields) {
    for (const std::string_view field : fields) {
      const std::string name = lower_case(field.substr(field.rfind('/') + 1));
      if (!name.ends_with(kTestSuffix)) continue;
      if (position_of(fields, "concluded:") < fields.size()) return true;
      end_run();
      table_.collective = find_named(kCollectives, name.substr(0, name.rfind('_')));
      table_.other_test = table_.collective ? "" : name.substr(0, name.rfind('_'));
      if (!table_.collective) {
        notes_.warn({path_, line_},
                    fmt::format("{} is not a collective that we model", in_quotes(name)));
      }
      return true;
    }
    return false;
  }

  void end_table() {
    end_unfinished_row();
    if (table_.rows.empty()) return;
    if (!table_.collective && table_.other_test.empty()) table_.collective = options_.collective;
    table_.ranks = ranks_ > 0 ? divide_up(ranks_, groups_) : options_.ranks;
    output_.tables.push_back(std::move(table_));
    forget_run();
  }

  /// A run that printed no row must not lend its name and its ranks to the next.
  void end_run() {
    end_table();
    if (started_ > 0) {
      fail(started_, "a run began here, and gave no row that can be read");
      forget_run();
    }
    failed_ = false;
  }

  void forget_run() {
    table_ = {};
    hosts_.clear();
    ranks_ = 0;
    groups_ = 1;
    started_ = 0;
  }

  std::string path_;
  NcclTestsOptions options_;
  Notes& notes_;
  NcclTestsOutput output_;
  int line_ = 0;
  int first_skipped_ = 0;

  NcclTable table_;
  Columns columns_;
  std::set<std::string, std::less<>> hosts_;
  int ranks_ = 0;
  int groups_ = 1;
  int started_ = 0;  ///< The line of the run's settings.
  bool failed_ = false;
  std::optional<std::pair<NcclTable::Row, int>> unfinished_;  ///< With its first line.
  std::int64_t half_rows_ = 0;
  int first_half_row_ = 0;
};

}  // namespace

NcclTestsOutput read_nccl_tests(const std::string& path, const NcclTestsOptions& options,
                                Notes& notes) {
  return read_nccl_tests(LineStream(path), options, notes);
}

NcclTestsOutput read_nccl_tests(LineStream stream, const NcclTestsOptions& options, Notes& notes) {
  const std::string path = stream.path();
  NcclTestsReader reader(path, options, notes);
  std::move(stream).for_each([&](std::string_view line) { reader.read_line(line); });
  NcclTestsOutput output = reader.finish();
  if (output.tables.empty()) {
    throw InputError({path, std::max(1, reader.first_skipped())},
                     "there is no nccl-tests table here; give the output of a test such as "
                     "all_reduce_perf, with rows of size, count, type, time, algbw and busbw");
  }
  return output;
}

NcclTestsOutput scan_nccl_tests(LineStream stream, const NcclTestsOptions& options, Notes& notes) {
  NcclTestsReader reader(stream.path(), options, notes);
  std::move(stream).for_each([&](std::string_view line) { reader.read_line(line); });
  return reader.finish();
}

Collective collective_named(std::string_view name) {
  if (lower_case(name).ends_with(kTestSuffix)) name.remove_suffix(kTestSuffix.size());
  return choose(kCollectives, name, "collective");
}

}  // namespace astra
