#include <fmt/core.h>

#include <iterator>
#include <utility>

#include "astra/report/text/text_output.h"
#include "astra/tools/run/traces/traces.h"

namespace astra {
namespace {

std::string times_json(const ProfiledOperation& operation) {
  return fmt::format(
      R"j({{"Start Timestamp(us)": {0}, "Elapse Time(ms)": {1}, "Transit Time(ms)": {2}, )j"
      R"j("Wait Time(ms)": {3}, "Synchronization Time(ms)": {3}, "Idle Time(ms)": {4}, )j"
      R"j("Wait Time Ratio": {5:.4f}, "Synchronization Time Ratio": {5:.4f}}})j",
      in_microseconds(operation.start), in_milliseconds(operation.elapsed()),
      in_milliseconds(operation.transit), in_milliseconds(operation.wait),
      in_milliseconds(operation.idle), operation.wait_ratio());
}

std::string transport_json(const TransportUse& use) {
  std::string sizes;
  for (const auto& [size, messages] : use.sizes) {
    sizes += fmt::format(R"({}"{}": [{}, {}])", sizes.empty() ? "" : ", ", size.real() / 1e6,
                         messages.count, messages.milliseconds);
  }
  return fmt::format(
      R"j({{"Transit Size(MB)": {}, "Transit Time(ms)": {}, "Bandwidth(GB/s)": {:.4f}, )j"
      R"j("Large Packet Ratio": {:.4f}, "Size Distribution": {{{}}}}})j",
      use.megabytes, use.milliseconds, use.gigabytes_per_second(), use.large_ratio, sizes);
}

}  // namespace

std::string communication_json(const std::vector<ProfiledOperation>& operations) {
  std::string json = fmt::format("{{\"{}\": {{", kProfiledStep);
  const auto out = std::back_inserter(json);
  const auto comma = [&] { return json.back() == '{' ? "" : ","; };
  for (const std::string_view type : {"p2p", "collective"}) {
    fmt::format_to(out, "{}\n \"{}\": {{", comma(), type);
    for (const ProfiledOperation& operation : operations) {
      if (operation.type() != type) continue;
      fmt::format_to(out,
                     "{}\n  {}: {{\n   \"Communication Time Info\": {},\n"
                     "   \"Communication Bandwidth Info\": {{",
                     comma(), json_string(operation.name + '@' + operation.group),
                     times_json(operation));
      for (std::size_t i = 0; i < kTransports.size(); ++i) {
        fmt::format_to(out, "{}\n    \"{}\": {}", comma(), kTransports[i],
                       transport_json(operation.transports[i]));
      }
      json += "}}";
    }
    json += '}';
  }
  return std::move(json) + "}}\n";
}

}  // namespace astra
