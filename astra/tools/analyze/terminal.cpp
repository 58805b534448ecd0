#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "astra/report/sections/fabric.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/analyze/reports.h"
#include "system/input/quantity.h"
#include "workload/text/aicb_log.h"

namespace astra {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t kMostRanksListed = 10;
constexpr std::size_t kLongestGroup = 32;

std::string decimals(double value, int places = 2) { return fmt::format("{:.{}f}", value, places); }

std::string shortened(const std::string& group) {
  return group.size() > kLongestGroup ? group.substr(0, kLongestGroup - 3) + "..." : group;
}

Words series_row(const CallSeries& series, const SeriesFigures& figures, bool is_aicb) {
  const double unit = is_aicb ? 1e9 / kGibibyte : 1;
  const auto bandwidth = [&](const std::optional<SampleStatistics>& statistics) {
    return statistics ? decimals(statistics->mean * unit) : "";
  };
  const auto spread = [&](double SampleStatistics::*part) {
    return figures.time_us && series.times.size() > 1 ? decimals(*figures.time_us.*part) : "";
  };
  return {series.operation,
          shortened(series.group),
          series.phase,
          series.ranks ? std::to_string(*series.ranks) : "?",
          is_aicb ? aicb_size_text(series.size) : std::to_string(series.size.count()),
          std::to_string(series.calls),
          figures.time_us ? decimals(figures.time_us->mean) : "",
          spread(&SampleStatistics::least),
          spread(&SampleStatistics::median),
          spread(&SampleStatistics::p90),
          spread(&SampleStatistics::most),
          bandwidth(figures.algbw),
          bandwidth(figures.busbw),
          figures.simulated ? decimals(in_microseconds(*figures.simulated)) : "",
          figures.share ? decimals(100 * *figures.share, 0) + '%' : "",
          figures.flagged ? "SLOW" : ""};
}

std::string series_table(const AnalysedLog& analysed) {
  const MeasuredLog& log = analysed.log;
  std::vector<Words> rows{{"collective", "group", "phase", "ranks", "size", "count", "time", "min",
                           "p50", "p90", "max", "algbw", "busbw", "simulated", "speed", ""}};
  for (std::size_t i = 0; i < log.series.size(); ++i) {
    rows.push_back(series_row(log.series[i], analysed.figures[i], log.format == LogFormat::kAicb));
  }
  return aligned(rows, {.texts = 3});
}

std::string operation_table(const MeasuredLog& log) {
  std::vector<Words> rows{{"operation", "group", "count", "elapsed ms", "transit", "wait", "idle",
                           "p50 elapsed", "max"}};
  for (const OperationTimes& times : log.operations) {
    const SampleStatistics elapsed = statistics_of(times.elapsed_ms);
    rows.push_back(
        {times.operation, shortened(times.group), std::to_string(times.elapsed_ms.size()),
         decimals(std::accumulate(times.elapsed_ms.begin(), times.elapsed_ms.end(), 0.0), 3),
         decimals(times.transit_ms, 3), decimals(times.wait_ms, 3), decimals(times.idle_ms, 3),
         decimals(elapsed.median, 3), decimals(elapsed.most, 3)});
  }
  return aligned(rows, {.texts = 2});
}

std::string transport_table(const MeasuredLog& log) {
  std::vector<Words> rows{
      {"operation", "group", "transport", "count", "MB", "ms", "mean GB/s", "min", "max"}};
  for (const TransportTraffic& traffic : log.transports) {
    const SampleStatistics bandwidth = statistics_of(traffic.bandwidths);
    rows.push_back({traffic.operation, shortened(traffic.group), traffic.transport,
                    std::to_string(traffic.bandwidths.size()), decimals(traffic.megabytes, 3),
                    decimals(traffic.milliseconds, 3), decimals(bandwidth.mean, 4),
                    decimals(bandwidth.least, 4), decimals(bandwidth.most, 4)});
  }
  return aligned(rows, {.texts = 3});
}

std::string rank_table(const MeasuredLog& log) {
  std::vector<Words> rows{{"rank", "operations", "came last", "others waited ms", "its own wait"}};
  for (const RankWaiting& rank : log.ranks) {
    if (rows.size() > kMostRanksListed) {
      return aligned(rows, {.texts = 0}) +
             fmt::format("  and {} more in ranks.csv\n", log.ranks.size() - kMostRanksListed);
    }
    rows.push_back({std::to_string(rank.rank), std::to_string(rank.operations),
                    std::to_string(rank.came_last), decimals(rank.caused_ms, 3),
                    decimals(rank.wait_ms, 3)});
  }
  return aligned(rows, {.texts = 0});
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
    for (const std::string& table : {operation_table(each.log), transport_table(each.log),
                                     rank_table(each.log), series_table(each)}) {
      if (!table.empty()) text += table + '\n';
    }
  }
  text += note_lines(notes, "Note: ", "");
  if (!analysis.cluster) return text;
  return text + fmt::format("Simulated on the {} backend: {}\n{}\n", analysis.settings.backend,
                            cluster_line(*analysis.cluster), logs_verdict(analysis));
}

}  // namespace astra
