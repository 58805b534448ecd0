#include "astra/tools/run/traces/csv_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "astra/report/text/text_output.h"
#include "astra/tools/run/insight/rank_activity.h"

namespace astra {
namespace {

/// A spreadsheet opens little more.
constexpr std::size_t kMostCollectives = 1'000'000;

std::string device_cell(int device) {
  return device == UsedLink::kSeveral ? "" : std::to_string(device);
}

}  // namespace

std::string links_csv(const LinkUsage& links) {
  std::string csv = "link,tier,from,to,rate_gbps,bytes,busy_us,mean_load,peak_load";
  const auto out = std::back_inserter(csv);
  for (const auto& cause : kCommunicationCauses) fmt::format_to(out, ",{}_bytes", cause.name);
  for (const UsedLink& link : links.links()) {
    fmt::format_to(out, "\n{},{},{},{},{:g},{:.0f},{:.3f},{:.6f},{:.6f}", links.name_of(link),
                   links.tiers()[link.tier].name, device_cell(link.from), device_cell(link.to),
                   in_gigabits_per_second(link.rate), link.bytes.total(), link.busy_seconds * 1e6,
                   link.mean_load, link.peak_load);
    for (const auto& cause : kCommunicationCauses) {
      fmt::format_to(out, ",{}", Bytes::nearest(link.bytes[cause.value]).count());
    }
  }
  return std::move(csv) + '\n';
}

std::string traffic_matrix_csv(const LinkUsage& links) {
  std::string csv = "from_node,to_node,bytes\n";
  for (const auto& [from, to, bytes] : links.traffic()) {
    fmt::format_to(std::back_inserter(csv), "{},{},{:.0f}\n", from, to, bytes);
  }
  return csv;
}

std::string collectives_csv(const Record& record, Planner& planner, Notes& notes) {
  std::string csv =
      "rank,layer,pass,collective,group,group_size,algorithm,protocol,bytes,start_us,end_us,"
      "algbw_gb_s,busbw_gb_s\n";
  for (const Timeline& timeline : record.timelines) {
    FlatTimeline flat = flatten(record, timeline, kMostCollectives / record.timelines.size(),
                                /*only_communication=*/true);
    if (flat.cut_short) {
      notes.warn(
          fmt::format("collectives.csv holds at most {} rows, so it lacks each rank's last; "
                      "choose fewer ranks with --ranks, or run fewer micro-batches",
                      kMostCollectives));
    }
    std::ranges::stable_sort(flat.activities, {}, &Activity::begin);
    for (const Activity& activity : flat.activities) {
      if (activity.operation == Activity::kNone) continue;
      const Operation& operation = record.operations[activity.operation];
      const Group group = group_with(record, operation.groups, flat.rank);
      const Plan& plan = planner.plan(operation.collective, operation.size, group);
      const double algbw =
          operation.size.real() / in_seconds(std::max(activity.duration, Time(1))) / 1e9;
      fmt::format_to(
          std::back_inserter(csv), "{},{},{},{},{},{},{},{},{},{:.3f},{:.3f},{:.3f},{:.3f}\n",
          flat.rank, csv_text(layer_of(record, activity.label)), pass_of(activity.label),
          name_of(kCollectives, operation.collective), group_name(activity.cause, group),
          group.size, csv_text(plan.algorithm_name()), name_of(kProtocols, plan.protocol),
          operation.size.count(), in_microseconds(activity.begin), in_microseconds(activity.end()),
          algbw, algbw * bus_factor(operation.collective, group.size));
    }
  }
  return csv;
}

}  // namespace astra
