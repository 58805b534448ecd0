#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "astra/report/sections/description.h"
#include "astra/report/table/formats.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/analyze/log_analysis.h"
#include "system/input/text/quantity.h"
#include "workload/text/aicb_log.h"

namespace astra {
namespace {

constexpr std::size_t kMostRanksListed = 10;
constexpr std::size_t kLongestGroup = 32;
constexpr const char* kTwoDecimals = "{:.2f}";
constexpr const char* kThreeDecimals = "{:.3f}";

std::string shortened(const std::string& group) {
  return group.size() > kLongestGroup ? group.substr(0, kLongestGroup - 3) + "..." : group;
}

std::string series_lines(const AnalysedLog& analysed) {
  const bool is_aicb = analysed.log.format == LogFormat::kAicb;
  const auto bandwidth = [&](const std::optional<SampleStatistics>& statistics) {
    return statistics ? statistics->mean * (is_aicb ? 1e9 / kGibibyte : 1) : Cell();
  };
  Table table;
  for (std::size_t i = 0; i < analysed.log.series.size(); ++i) {
    const CallSeries& series = analysed.log.series[i];
    const SeriesFigures& figures = analysed.figures[i];
    const SampleStatistics time = figures.time_us.value_or(SampleStatistics{});
    const bool repeats = figures.time_us && series.times.size() > 1;
    table.add_fields(
        {{"collective", series.operation},
         {"group", shortened(series.group)},
         {"phase", series.phase},
         {{"ranks", Unit::kNumber}, series.ranks ? series.ranks : Cell("?")},
         {{"size", Unit::kBytes}, is_aicb ? aicb_size_text(series.size) : Cell(series.size)},
         {{"count", Unit::kNumber}, series.calls},
         {{"time", kTwoDecimals}, only_if(figures.time_us.has_value(), time.mean)},
         {{"min", kTwoDecimals}, only_if(repeats, time.least)},
         {{"p50", kTwoDecimals}, only_if(repeats, time.median)},
         {{"p90", kTwoDecimals}, only_if(repeats, time.p90)},
         {{"max", kTwoDecimals}, only_if(repeats, time.most)},
         {{"algbw", kTwoDecimals}, bandwidth(figures.algbw)},
         {{"busbw", kTwoDecimals}, bandwidth(figures.busbw)},
         {{"simulated", kTwoDecimals}, figures.simulated},
         {{"speed", "{:.0f}%"}, figures.share ? 100 * *figures.share : Cell()},
         {"", only_if(figures.flagged, "SLOW")}});
  }
  return aligned(table);
}

std::string operation_lines(const MeasuredLog& log) {
  Table table{.columns = {"operation", "group", {"count", Unit::kNumber}}};
  for (const char* name : {"elapsed ms", "transit", "wait", "idle", "p50 elapsed", "max"}) {
    table.columns.emplace_back(name, kThreeDecimals);
  }
  for (const OperationTimes& times : log.operations) {
    const SampleStatistics elapsed = statistics_of(times.elapsed_ms);
    table.rows.push_back({times.operation, shortened(times.group), times.elapsed_ms.size(),
                          std::accumulate(times.elapsed_ms.begin(), times.elapsed_ms.end(), 0.0),
                          times.transit_ms, times.wait_ms, times.idle_ms, elapsed.median,
                          elapsed.most});
  }
  return aligned(table);
}

std::string transport_lines(const MeasuredLog& log) {
  Table table{.columns = {"operation", "group", "transport", {"count", Unit::kNumber}}};
  for (const char* name : {"MB", "ms"}) table.columns.emplace_back(name, kThreeDecimals);
  for (const char* name : {"mean GB/s", "min", "max"}) table.columns.emplace_back(name, "{:.4f}");
  for (const TransportTraffic& traffic : log.transports) {
    const SampleStatistics bandwidth = statistics_of(traffic.bandwidths);
    table.rows.push_back({traffic.operation, shortened(traffic.group), traffic.transport,
                          traffic.bandwidths.size(), traffic.megabytes, traffic.milliseconds,
                          bandwidth.mean, bandwidth.least, bandwidth.most});
  }
  return aligned(table);
}

std::string rank_lines(const MeasuredLog& log) {
  Table table;
  for (const char* name : {"rank", "operations", "came last", "others waited ms", "its own wait"}) {
    table.columns.emplace_back(name, kThreeDecimals);
  }
  for (const RankWaiting& rank : log.ranks) {
    if (table.rows.size() == kMostRanksListed) {
      return aligned(table) +
             fmt::format("  and {} more in ranks.csv\n", log.ranks.size() - kMostRanksListed);
    }
    table.rows.push_back(
        {rank.rank, rank.operations, rank.came_last, rank.caused_ms, rank.wait_ms});
  }
  return aligned(table);
}

std::string heading_of(const AnalysedLog& analysed) {
  const MeasuredLog& log = analysed.log;
  std::string text =
      fmt::format("{}: {}", terminal_text(log.path), name_of(kLogFormats, log.format));
  if (!log.series.empty()) {
    const auto timed = [](const CallSeries& series) { return !series.times.empty(); };
    text += std::ranges::none_of(log.series, timed) ? "; no call was timed"
            : log.format == LogFormat::kAicb        ? "; collectives in us and GiB/s"
                                                    : "; collectives in us and GB/s";
  }
  if (!log.iterations.empty()) {
    const double median = statistics_of(all_in_microseconds(log.iterations)).median;
    text += fmt::format("; {} iterations, median {}", log.iterations.size(),
                        readable(microseconds(median)));
  }
  if (log.lines_not_understood > 0) {
    text += fmt::format("; lines not understood: {}", log.lines_not_understood);
  }
  return text + '\n';
}

}  // namespace

std::string logs_verdict(const LogAnalysis& analysis) {
  if (analysis.compared() == 0) return "No measured time could be held against the simulation.";
  return fmt::format("{} of {} rows run at under {:g}% of the simulated speed and lose over {}.",
                     analysis.flagged(), analysis.compared(), 100 * analysis.tolerance.least_share,
                     readable(analysis.tolerance.slack));
}

std::string logs_table(const LogAnalysis& analysis, const Notes& notes) {
  std::string text;
  for (const AnalysedLog& each : analysis.logs) {
    text += heading_of(each);
    for (const std::string& table : {operation_lines(each.log), transport_lines(each.log),
                                     rank_lines(each.log), series_lines(each)}) {
      if (!table.empty()) text += table + '\n';
    }
  }
  text += note_lines(notes, "Note: ", "");
  if (!analysis.cluster) return text;
  return text + fmt::format("Simulated on the {} backend: {}\n{}\n", analysis.settings.backend,
                            cluster_line(*analysis.cluster), logs_verdict(analysis));
}

}  // namespace astra
