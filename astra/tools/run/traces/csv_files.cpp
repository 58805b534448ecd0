#include "astra/tools/run/traces/traces.h"

#include <fmt/core.h>

#include <algorithm>

#include "astra/report/table/formats.h"
#include "astra/tools/run/insight/rank_activity.h"

namespace astra {

std::string links_csv(const LinkUsage& links) {
  std::vector<Column> columns{"link",
                              "tier",
                              "from",
                              "to",
                              {"rate_gbps", "{:g}"},
                              {"bytes", "{:.0f}"},
                              {"busy_us", "{:.3f}"},
                              "mean_load",
                              "peak_load"};
  for (const auto& cause : kCommunicationCauses)
    columns.emplace_back(fmt::format("{}_bytes", cause.name));
  CsvWriter csv(columns, "{:.6f}");
  const auto device = [](int number) { return only_if(number != UsedLink::kSeveral, number); };
  for (const UsedLink& link : links.links()) {
    Table::Row row{links.name_of(link),
                   links.tiers()[link.tier].name,
                   device(link.from),
                   device(link.to),
                   in_gigabits_per_second(link.rate),
                   link.bytes.total(),
                   link.busy_seconds * 1e6,
                   link.mean_load,
                   link.peak_load};
    for (const auto& cause : kCommunicationCauses)
      row.emplace_back(Bytes::nearest(link.bytes[cause.value]));
    csv.add(row);
  }
  return csv.finish();
}

std::string traffic_matrix_csv(const LinkUsage& links) {
  CsvWriter csv({"from_node", "to_node", "bytes"}, "{:.0f}");
  for (const auto& [from, to, bytes] : links.traffic()) csv.add({from, to, bytes});
  return csv.finish();
}

std::string collectives_csv(const Record& record, const std::vector<CollectiveCall>& calls) {
  CsvWriter csv({"rank", "layer", "pass", "collective", "group", "group_size", "algorithm",
                 "protocol", "bytes", "start_us", "end_us", "algbw_gb_s", "busbw_gb_s"},
                "{:.3f}");
  for (const CollectiveCall& call : calls) {
    const Operation& operation = record.operations[call.operation];
    const int members = operation.groups.size;
    const double algbw = operation.size.real() / in_seconds(std::max(call.duration, Time(1))) / 1e9;
    csv.add({call.rank, layer_of(record, call.label), pass_of(call.label),
             name_of(kCollectives, operation.collective), call.group, members, call.algorithm,
             name_of(kProtocols, call.protocol), operation.size, call.begin,
             call.begin + call.duration, algbw, algbw * bus_factor(operation.collective, members)});
  }
  return csv.finish();
}

}  // namespace astra
