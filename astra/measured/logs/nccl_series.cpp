#include "astra/measured/logs/log.h"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>
#include <map>
#include <tuple>
#include <utility>

namespace astra {
namespace {

/// Half a unit in the last printed place of a bandwidth.
constexpr double kRounding = 0.005;

template <class Visit>
void for_each_timing(const NcclTable& table, const Visit& visit) {
  for (const NcclTable::Row& row : table.rows) {
    if (row.out_of_place) visit(row.size, *row.out_of_place, "out-of-place");
    if (row.in_place) visit(row.size, *row.in_place, "in-place");
  }
}

/// How many timings have an algbw other than size / time, or a busbw other than `factor` times
/// that. A time is printed with two decimals below 100 us, one below 10 ms, and then none.
int disagreements(const NcclTable& table, double factor) {
  int count = 0;
  for_each_timing(table, [&](Bytes size, const NcclTable::Timing& timing, const char* /*phase*/) {
    const double us = in_microseconds(timing.time);
    if (us == 0) return;
    const double doubt = (us < 100 ? 0.005 : us < 10'000 ? 0.05 : 0.5) / us;
    const auto differs = [&](double ours, double printed) {
      return std::abs(ours - printed) > 1.01 * (kRounding + ours * doubt);
    };
    const double algbw = size.real() / us / 1e3;
    if (differs(algbw, timing.algbw) || differs(algbw * factor, timing.busbw)) ++count;
  });
  return count;
}

/// Of the fastest timing, whose rounding matters least.
std::optional<double> printed_factor(const NcclTable& table) {
  NcclTable::Timing best;
  for_each_timing(table,
                  [&](Bytes /*size*/, const NcclTable::Timing& timing, const char* /*phase*/) {
                    if (timing.algbw > best.algbw) best = timing;
                  });
  return best.algbw > 0 ? std::optional(best.busbw / best.algbw) : std::nullopt;
}

/// `kCollectives` lists "reduce" after the names that contain it.
std::optional<Collective> collective_in_name(const std::string& path) {
  const auto letters = [](std::string_view text) {
    std::string kept = lower_case(text);
    std::erase_if(kept, [](char c) { return c == '_' || c == '-'; });
    return kept;
  };
  const std::string name = letters(std::filesystem::path(path).filename().string());
  for (const auto& [known, collective] : kCollectives) {
    if (name.find(letters(known)) != std::string::npos) return collective;
  }
  return std::nullopt;
}

/// Solves factor = c (n - 1) / n, and takes n only if neither neighbour fits the rounding too.
std::optional<int> ranks_by_factor(const NcclTable& table, Collective collective, double factor) {
  const double limit = collective == Collective::kAllReduce ? 2 : 1;
  if (factor >= limit * (1 - 1.0 / kMostGpus)) return std::nullopt;
  const auto ranks = static_cast<int>(std::lround(limit / (limit - factor)));
  const auto fits = [&](int count) {
    return count > 0 && disagreements(table, bus_factor(collective, count)) == 0;
  };
  return fits(ranks) && !fits(ranks - 1) && !fits(ranks + 1) ? std::optional(ranks) : std::nullopt;
}

std::string hosts_text(const std::vector<std::string>& hosts) {
  if (hosts.empty()) return "";
  if (hosts.size() == 1) return hosts[0];
  return hosts.front() + (hosts.size() == 2 ? "+" : "..") + hosts.back();
}

void check_whole(const NcclTable& table, const Location& where, Notes& notes) {
  if (table.concluded) return;
  const Bytes last = table.rows.back().size;
  notes.warn(where,
             fmt::format("this table has no closing lines, so it is an excerpt or is cut "
                         "short; its last size is {} B{}",
                         last.count(),
                         table.most && *table.most > last
                             ? fmt::format(", and the test was to reach {} B", table.most->count())
                             : ""));
}

/// What all the series of a table share.
CallSeries pattern_of(const NcclTable& table, const Location& where, Notes& notes) {
  CallSeries pattern{.line = table.line,
                     .operation = table.other_test.empty() ? "unknown" : table.other_test,
                     .collective = table.collective,
                     .group = hosts_text(table.hosts),
                     .ranks = table.ranks,
                     .bus_factor = printed_factor(table),
                     .comparable = table.collective && table.ranks,
                     .nodes = static_cast<int>(table.hosts.size()),
                     .gpu = table.gpu};
  if (table.collective) pattern.operation = name_of(kCollectives, *table.collective);
  if (table.collective && table.ranks) {
    pattern.bus_factor = bus_factor(*table.collective, *table.ranks);
  } else if (table.other_test.empty()) {
    notes.warn(where, fmt::format("the output does not give its {}, so busbw rests on the printed "
                                  "ratio to algbw, and nothing is simulated; give {}",
                                  table.collective ? "ranks" : "collective",
                                  table.collective ? "--ranks N" : "--collective NAME"));
  }
  if (const int count = disagreements(table, pattern.bus_factor.value_or(0)); count > 0) {
    notes.warn(where, fmt::format("{} timings of this table print bandwidths that its size, time, "
                                  "collective and ranks do not give; check --collective and "
                                  "--ranks, and whether two runs wrote to one file",
                                  count));
  }
  return pattern;
}

}  // namespace

void infer_test(NcclTable& table, const std::string& path, Notes& notes) {
  if ((table.collective && table.ranks) || !table.other_test.empty()) return;
  const auto factor = printed_factor(table);
  if (!factor) return;
  std::optional<Collective> collective = table.collective;
  std::string_view evidence = "its busbw over algbw";
  if (!collective && *factor > 1 && disagreements(table, 1) > 0) {
    collective = Collective::kAllReduce;  // No other has a factor above 1.
  } else if (!collective) {
    collective = collective_in_name(path);
    evidence = "the file's name, and its busbw over algbw";
  }
  if (!collective) return;
  const auto ranks = table.ranks ? table.ranks : ranks_by_factor(table, *collective, *factor);
  if (!table.collective && ranks && disagreements(table, bus_factor(*collective, *ranks)) > 0)
    return;
  if (collective == table.collective && ranks == table.ranks) return;
  table.collective = collective;
  table.ranks = ranks;
  notes.assume(fmt::format("{} is taken as {}{}, by {}", path, name_of(kCollectives, *collective),
                           ranks ? fmt::format(" on {} ranks", *ranks) : "", evidence));
}

MeasuredLog nccl_series(NcclTestsOutput output, const std::string& path, Notes& notes) {
  MeasuredLog log{path, LogFormat::kNcclTests, output.lines_not_understood};
  for (const auto& [line, text] : output.failures) notes.warn({path, line}, text);
  using Test = std::tuple<std::string, std::optional<int>, std::vector<std::string>>;
  std::map<Test, std::map<std::pair<Bytes, std::string_view>, std::size_t>> places;
  for (NcclTable& table : output.tables) {
    const Location where{path, table.line};
    check_whole(table, where, notes);
    infer_test(table, path, notes);
    const CallSeries pattern = pattern_of(table, where, notes);
    auto& place_of = places[{pattern.operation, pattern.ranks, table.hosts}];
    for_each_timing(table, [&](Bytes size, const NcclTable::Timing& timing, const char* phase) {
      const auto [place, is_new] = place_of.try_emplace({size, phase}, log.series.size());
      if (is_new) {
        CallSeries& series = log.series.emplace_back(pattern);
        series.size = size;
        series.phase = phase;
        series.comparable = series.comparable && !is_empty(*series.collective, size, *series.ranks);
      }
      ++log.series[place->second].calls;
      log.series[place->second].times.push_back(timing.time);
    });
  }
  return log;
}

}  // namespace astra
