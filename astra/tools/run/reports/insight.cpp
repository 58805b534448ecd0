#include "astra/tools/run/reports/insight.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "astra/report/text/part_names.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/run/insight/explanation.h"
#include "astra/tools/run/reports/findings.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

using Json = nlohmann::ordered_json;

std::vector<PathShare> cause_shares(const Ledger& ledger) {
  std::vector<PathShare> shares;
  for (const auto& [name, cause] : kParts) {
    if (!ledger[cause].is_zero()) shares.push_back({std::string(name), ledger[cause]});
  }
  return shares;
}

std::string share_lines(std::string_view title, std::vector<PathShare> shares, Time total) {
  constexpr std::size_t kMostLines = 7;
  if (shares.empty()) return "";
  if (shares.size() > kMostLines) {
    PathShare& rest = shares[kMostLines - 1];
    rest.name = fmt::format("{} others", shares.size() - kMostLines + 1);
    for (std::size_t i = kMostLines; i < shares.size(); ++i) rest.time += shares[i].time;
    shares.resize(kMostLines);
  }
  std::string text = fmt::format("\nCritical path by {}\n", title);
  for (const auto& [name, time] : shares) {
    text += fmt::format("  {:<56.56}{:>10} {:>6.1f}%\n", terminal_text(name), readable(time),
                        100 * (time / total));
  }
  return text;
}

Json shares_json(const std::vector<PathShare>& shares) {
  Json list = Json::array();
  for (const auto& [name, time] : shares) {
    list.push_back({{"name", name}, {"time_us", in_microseconds(time)}});
  }
  return list;
}

}  // namespace

std::string explanation_table(const Report& report) {
  const Explanation& explanation = *report.explanation;
  const Time total = report.outcome.result.total;
  if (total.is_zero()) return "";
  std::string text = "\nFindings\n";
  for (const Finding& finding : findings_of(report)) {
    text += fmt::format("  {}\n    {}\n", terminal_text(finding.headline),
                        terminal_text(finding.advice));
  }
  text += share_lines("part", cause_shares(explanation.by_cause), total) +
          share_lines("layer", explanation.by_layer, total) +
          share_lines("collective", explanation.by_collective, total) +
          share_lines("limiting link", explanation.by_link, total);
  text += fmt::format("\n{:<58}{:>10}{:>10}\n", "What if, each simulated", "iteration", "change");
  for (const auto& [change, changed, saved] : explanation.what_ifs) {
    text += fmt::format("  {:<56.56}{:>10}{:>+9.1f}%\n", terminal_text(change), readable(changed),
                        100 * ((Time() - saved) / total));
  }
  return text;
}

void add_insight_json(Json& summary, const Report& report) {
  summary["findings"] = Json::array();
  for (const auto& [headline, advice, stake] : findings_of(report)) {
    summary["findings"].push_back(
        {{"headline", headline}, {"advice", advice}, {"stake_us", in_microseconds(stake)}});
  }
  if (report.explanation == nullptr) return;
  const Explanation& explanation = *report.explanation;
  summary["critical_path"] = {{"by_part", shares_json(cause_shares(explanation.by_cause))},
                              {"by_layer", shares_json(explanation.by_layer)},
                              {"by_collective", shares_json(explanation.by_collective)},
                              {"by_link", shares_json(explanation.by_link)}};
  for (const auto& [change, total, saved] : explanation.what_ifs) {
    summary["what_ifs"].push_back({{"change", change},
                                   {"total_us", in_microseconds(total)},
                                   {"saved_us", in_microseconds(saved)}});
  }
}

}  // namespace astra
