#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "astra/report/sections/description.h"
#include "astra/report/table/formats.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/analyze/log_analysis.h"

namespace astra {
namespace {

using RowFields = std::vector<Table::Field>;

void add_statistics(RowFields& row, std::string_view name, std::string_view unit,
                    const std::optional<SampleStatistics>& statistics) {
  constexpr auto kStatistics =
      std::to_array<Named<double SampleStatistics::*>>({{"mean", &SampleStatistics::mean},
                                                        {"min", &SampleStatistics::least},
                                                        {"p50", &SampleStatistics::median},
                                                        {"p90", &SampleStatistics::p90},
                                                        {"p99", &SampleStatistics::p99},
                                                        {"max", &SampleStatistics::most}});
  for (const auto& [part, member] : kStatistics) {
    row.push_back(
        {fmt::format("{}_{}_{}", name, part, unit), statistics ? *statistics.*member : Cell()});
  }
}

RowFields series_fields(const std::string& file, const CallSeries& series,
                        const SeriesFigures& figures) {
  RowFields row{{"file", file},          {"collective", series.operation},
                {"group", series.group}, {"ranks", series.ranks},
                {"phase", series.phase}, {"size_bytes", series.size},
                {"count", series.calls}, {"timed", series.times.size()}};
  add_statistics(row, "time", "us", figures.time_us);
  add_statistics(row, "algbw", "gb_per_s", figures.algbw);
  add_statistics(row, "busbw", "gb_per_s", figures.busbw);
  row.push_back({"simulated_us", figures.simulated});
  row.push_back({"simulated_busbw_gb_per_s", figures.simulated_busbw});
  row.push_back({"share_of_simulated", figures.share});
  row.push_back({"flagged", figures.flagged});
  return row;
}

RowFields operation_fields(const std::string& file, const OperationTimes& times) {
  RowFields row{{"file", file},
                {"operation", times.operation},
                {"group", times.group},
                {"count", times.elapsed_ms.size()}};
  add_statistics(row, "elapsed", "ms", statistics_of(times.elapsed_ms));
  row.push_back({"transit_sum_ms", times.transit_ms});
  row.push_back({"wait_sum_ms", times.wait_ms});
  row.push_back({"synchronization_sum_ms", times.synchronization_ms});
  row.push_back({"idle_sum_ms", times.idle_ms});
  return row;
}

RowFields transport_fields(const std::string& file, const TransportTraffic& traffic) {
  RowFields row{{"file", file},
                {"operation", traffic.operation},
                {"group", traffic.group},
                {"transport", traffic.transport},
                {"count", traffic.bandwidths.size()},
                {"size_sum_mb", traffic.megabytes},
                {"time_sum_ms", traffic.milliseconds}};
  add_statistics(row, "bandwidth", "gb_per_s", statistics_of(traffic.bandwidths));
  return row;
}

/// Each one's title is its key in the JSON, and the name of its file.
std::array<Table, 4> data_tables(const LogAnalysis& analysis) {
  Table series{"collectives"};
  Table operations{"operations"};
  Table transports{"transports"};
  Table ranks{"ranks",
              {"file", "rank", "operations", "came_last", "wait_sum_ms", "others_waited_ms"}};
  for (const auto& [log, figures] : analysis.logs) {
    for (std::size_t i = 0; i < figures.size(); ++i) {
      series.add_fields(series_fields(log.path, log.series[i], figures[i]));
    }
    for (const auto& each : log.operations) operations.add_fields(operation_fields(log.path, each));
    for (const auto& each : log.transports) transports.add_fields(transport_fields(log.path, each));
    for (const RankWaiting& each : log.ranks) {
      ranks.rows.push_back(
          {log.path, each.rank, each.operations, each.came_last, each.wait_ms, each.caused_ms});
    }
  }
  return {std::move(series), std::move(operations), std::move(transports), std::move(ranks)};
}

}  // namespace

std::string logs_json(const LogAnalysis& analysis, const Notes& notes) {
  Json json{{"schema", 1}, {"files", Json::array()}};
  for (const AnalysedLog& each : analysis.logs) {
    json["files"].push_back({{"file", each.log.path},
                             {"format", name_of(kLogFormats, each.log.format)},
                             {"lines_not_understood", each.log.lines_not_understood},
                             {"iterations_us", all_in_microseconds(each.log.iterations)}});
  }
  for (const Table& table : data_tables(analysis)) json[table.title] = table;
  if (analysis.cluster) {
    json["comparison"] = {{"backend", analysis.settings.backend},
                          {"profile", analysis.settings.profile},
                          {"threshold", analysis.tolerance.least_share},
                          {"slack_us", in_microseconds(analysis.tolerance.slack)},
                          {"compared", analysis.compared()},
                          {"flagged", analysis.flagged()},
                          {"topology", topology_json(*analysis.cluster)}};
  }
  add_notes_json(json, notes);
  return json_text(json);
}

std::vector<std::pair<std::string, std::string>> logs_csv(const LogAnalysis& analysis) {
  std::vector<std::pair<std::string, std::string>> files;
  for (const Table& table : data_tables(analysis)) {
    if (!table.rows.empty()) files.emplace_back(table.title + ".csv", csv_of(table));
  }
  return files;
}

}  // namespace astra
