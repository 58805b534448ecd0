#include "workload/text/aicb_workload.h"

#include <fmt/core.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "system/input/text/quantity.h"
#include "workload/text/aicb_log.h"

namespace astra {
namespace {

/// The rows up to an epoch_end.
struct Epoch {
  struct Call {
    Row row;
    std::optional<AicbGroup> group;
    std::optional<int> ranks;
  };
  struct SkippedRows {
    int line = 0;
    int rows = 0;
  };

  std::vector<Call> calls;
  std::map<std::string, SkippedRows> skipped;  ///< By what the rows are.
  std::optional<Time> measured;
  bool is_setup = true;

  void add(const AicbRow& row);
};

/// Empty if the row can run.
std::string reason_to_skip(const AicbRow& row) {
  if (row.kind == AicbRow::Kind::kComputation) {
    return row.time ? "" : "computations that give shapes and no time";
  }
  if (!row.collective) return fmt::format("{} calls, which we do not model", in_quotes(row.type));
  if (row.collective == Collective::kSendReceive || row.group == AicbGroup::kPp) {
    return "messages between pipeline stages, and the log shows only one stage";
  }
  return row.group ? "" : fmt::format("calls on the unknown group {}", in_quotes(row.group_name));
}

void Epoch::add(const AicbRow& row) {
  is_setup = is_setup && row.is_setup();
  if (const std::string reason = reason_to_skip(row); !reason.empty()) {
    ++skipped.try_emplace(reason, SkippedRows{row.line}).first->second.rows;
    return;
  }
  Row lowered{.name = std::string(row.stage.empty() ? row.type : row.stage), .line = row.line};
  lowered.passes[0] = row.kind == AicbRow::Kind::kComputation
                          ? RowPass{.compute = row.time.value_or(Time{})}
                          : RowPass{.collective = row.collective, .size = row.size};
  calls.push_back({std::move(lowered), row.group, row.ranks});
}

Scope scope_of(AicbGroup group) {
  switch (group) {
    case AicbGroup::kTp: return Scope::kPolicy;
    case AicbGroup::kDp: return Scope::kDp;
    case AicbGroup::kEp: return Scope::kEp;
    case AicbGroup::kDpEp: return Scope::kDpEp;
    case AicbGroup::kTpEp: return Scope::kTpEp;
    default: return Scope::kStage;
  }
}

TextWorkload workload_of(Epoch epoch, const AicbLayout& layout, const std::string& path) {
  TextWorkload workload{.header = {path, epoch.calls.front().row.line},
                        .tp = layout.size_of(AicbGroup::kTp).value_or(1),
                        .ep = layout.size_of(AicbGroup::kEp).value_or(1),
                        .gpus = layout.stage_gpus()};
  for (Epoch::Call& call : epoch.calls) {
    if (call.group && call.ranks && call.ranks != layout.size_of(*call.group)) {
      throw InputError({path, call.row.line},
                       fmt::format("this row's group has {} ranks, and earlier it had {}; give the "
                                   "log of one job",
                                   *call.ranks, layout.size_of(*call.group).value_or(0)));
    }
    if (call.group) call.row.passes[0].scope = scope_of(*call.group);
    workload.rows.push_back(std::move(call.row));
  }
  return workload;
}

void note_choices(const Epoch& epoch, std::int64_t all_rows, const AicbLayout& layout,
                  const std::string& path, Notes& notes) {
  std::int64_t rows = std::ssize(epoch.calls);
  for (const auto& [what, skipped] : epoch.skipped) {
    rows += skipped.rows;
    notes.warn({path, skipped.line},
               fmt::format("{} rows are not run: they are {}", skipped.rows, what));
  }
  notes.assume(fmt::format(
      "the AICB log's iteration from line {} is run, one call after another{}{}",
      epoch.calls.front().row.line,
      epoch.measured ? fmt::format("; it took {} in the log", readable(*epoch.measured)) : "",
      all_rows > rows
          ? fmt::format("; the {} rows of set-up and other iterations are not run", all_rows - rows)
          : ""));
  Time compute;
  for (const Epoch::Call& call : epoch.calls) compute += call.row.passes[0].compute;
  if (compute.is_zero()) notes.assume("the log gives no compute time, so only communication runs");
  const auto stage = layout.stage_gpus();
  const auto world = layout.size_of(AicbGroup::kAll);
  if (stage && world && *world > *stage) {
    notes.assume(fmt::format("TP and DP span {} of the log's {} ranks: one pipeline stage is run",
                             *stage, *world));
  }
}

}  // namespace

TextWorkload read_aicb_workload(LineStream stream, std::optional<int> ep, Notes& notes) {
  const std::string path = stream.path();
  Epoch whole;
  Epoch open;
  std::int64_t rows = 0;
  const auto visit = [&](const AicbRow& row) {
    if (row.kind != AicbRow::Kind::kEpochEnd) {
      ++rows;
      open.add(row);
      return;
    }
    open.measured = row.time;
    if (!open.calls.empty()) whole = std::move(open);
    open = {};
  };
  const AicbLog log = read_aicb_log(std::move(stream), ep, visit, notes);
  if (whole.is_setup && !open.calls.empty()) whole = std::move(open);
  if (whole.calls.empty()) {
    throw InputError({path, 1},
                     "this AICB log has no call that can run; give one with collectives");
  }
  note_choices(whole, rows, log.layout, path, notes);
  return workload_of(std::move(whole), log.layout, path);
}

TextWorkload read_workload_or_log(LineStream stream, std::optional<int> ep, Notes& notes) {
  if (is_aicb_log(stream.head())) return read_aicb_workload(std::move(stream), ep, notes);
  TextFile file{stream.path()};
  file.text = std::move(stream).whole();
  return read_text_workload(file, notes);
}

}  // namespace astra
