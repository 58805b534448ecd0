#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "astra/report/sections/fabric.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/analyze/reports.h"

namespace astra {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kAnalysisSchema = 1;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

void add_statistics(Json& row, std::string_view name, std::string_view unit,
                    const std::optional<SampleStatistics>& statistics) {
  constexpr auto kParts =
      std::to_array<Named<double SampleStatistics::*>>({{"mean", &SampleStatistics::mean},
                                                        {"min", &SampleStatistics::least},
                                                        {"p50", &SampleStatistics::median},
                                                        {"p90", &SampleStatistics::p90},
                                                        {"p99", &SampleStatistics::p99},
                                                        {"max", &SampleStatistics::most}});
  for (const auto& [part, member] : kParts) {
    row[fmt::format("{}_{}_{}", name, part, unit)] =
        statistics ? Json(*statistics.*member) : Json();
  }
}

Json series_json(const std::string& file, const CallSeries& series, const SeriesFigures& figures) {
  Json row{{"file", file},          {"collective", series.operation},
           {"group", series.group}, {"ranks", or_null(series.ranks)},
           {"phase", series.phase}, {"size_bytes", series.size.count()},
           {"count", series.calls}, {"timed", series.times.size()}};
  add_statistics(row, "time", "us", figures.time_us);
  add_statistics(row, "algbw", "gb_per_s", figures.algbw);
  add_statistics(row, "busbw", "gb_per_s", figures.busbw);
  row["simulated_us"] = figures.simulated ? Json(in_microseconds(*figures.simulated)) : Json();
  row["simulated_busbw_gb_per_s"] = or_null(figures.simulated_busbw);
  row["share_of_simulated"] = or_null(figures.share);
  row["flagged"] = figures.flagged;
  return row;
}

Json operation_row(const std::string& file, const OperationTimes& times) {
  Json row{{"file", file},
           {"operation", times.operation},
           {"group", times.group},
           {"count", times.elapsed_ms.size()}};
  add_statistics(row, "elapsed", "ms", statistics_of(times.elapsed_ms));
  row["transit_sum_ms"] = times.transit_ms;
  row["wait_sum_ms"] = times.wait_ms;
  row["synchronization_sum_ms"] = times.synchronization_ms;
  row["idle_sum_ms"] = times.idle_ms;
  return row;
}

Json transport_row(const std::string& file, const TransportTraffic& traffic) {
  Json row{{"file", file},
           {"operation", traffic.operation},
           {"group", traffic.group},
           {"transport", traffic.transport},
           {"count", traffic.bandwidths.size()},
           {"size_sum_mb", traffic.megabytes},
           {"time_sum_ms", traffic.milliseconds}};
  add_statistics(row, "bandwidth", "gb_per_s", statistics_of(traffic.bandwidths));
  return row;
}

Json rank_row(const std::string& file, const RankWaiting& rank) {
  return {{"file", file},
          {"rank", rank.rank},
          {"operations", rank.operations},
          {"came_last", rank.came_last},
          {"wait_sum_ms", rank.wait_ms},
          {"others_waited_ms", rank.caused_ms}};
}

/// Lists of flat rows, by name.
Json lists_of(const LogAnalysis& analysis) {
  Json lists;
  for (const char* name : {"collectives", "operations", "transports", "ranks"}) {
    lists[name] = Json::array();
  }
  for (const auto& [log, figures] : analysis.logs) {
    for (std::size_t i = 0; i < figures.size(); ++i) {
      lists["collectives"].push_back(series_json(log.path, log.series[i], figures[i]));
    }
    for (const auto& each : log.operations)
      lists["operations"].push_back(operation_row(log.path, each));
    for (const auto& each : log.transports)
      lists["transports"].push_back(transport_row(log.path, each));
    for (const auto& each : log.ranks) lists["ranks"].push_back(rank_row(log.path, each));
  }
  return lists;
}

std::string csv_of(const Json& rows) {
  std::string text;
  for (const auto& column : rows[0].items()) text += column.key() + ',';
  text.back() = '\n';
  for (const Json& row : rows) {
    for (const Json& cell : row) {
      text += cell.is_string() ? csv_text(cell.get<std::string>())
              : cell.is_null() ? ""
                               : cell.dump();
      text += ',';
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace

std::string logs_json(const LogAnalysis& analysis, const Notes& notes) {
  Json json{{"schema", kAnalysisSchema}, {"files", Json::array()}};
  for (const AnalysedLog& each : analysis.logs) {
    json["files"].push_back({{"file", each.log.path},
                             {"format", name_of(kLogFormats, each.log.format)},
                             {"lines_not_understood", each.log.lines_not_understood},
                             {"iterations_us", all_in_microseconds(each.log.iterations)}});
  }
  json.update(lists_of(analysis));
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
  const Json lists = lists_of(analysis);
  for (const auto& list : lists.items()) {
    if (!list.value().empty()) files.emplace_back(list.key() + ".csv", csv_of(list.value()));
  }
  return files;
}

}  // namespace astra
