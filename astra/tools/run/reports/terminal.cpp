#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "astra/report/sections/goodput.h"
#include "astra/report/sections/network_log.h"
#include "astra/report/text/part_names.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/run/reports/description.h"
#include "astra/tools/run/reports/insight.h"
#include "astra/tools/run/reports/report.h"
#include "astra/tools/run/reports/training.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

std::string breakdown(const Result& result) {
  const Ledger& ledger = result.summary();
  std::string text = fmt::format("\n{:<18}{:>10}", "Iteration", readable(result.total));
  if (result.stages.size() > 1) {
    text +=
        fmt::format("   as stage {} spends it, which has the least bubble", result.summary_stage);
  }
  text += '\n';
  for (const auto& [name, cause] : kParts) {
    if (ledger[cause].is_zero()) continue;
    text += fmt::format("  {:<16}{:>10} {}\n", name, readable(ledger[cause]),
                        share_bar(ledger[cause] / result.total));
  }
  if (ledger.peer_wait() > result.total / 1000) {
    text += fmt::format("  Of the exposed time, {} is waiting for other ranks to arrive.\n",
                        readable(ledger.peer_wait()));
  }
  return text;
}

/// The collectives that cost most, with rows of one name summed.
std::string layers(const Result& result) {
  constexpr std::size_t kMostLines = 8;
  using Key = std::pair<std::string_view, int>;
  std::map<Key, PassResult> sums;
  for (const LayerResult& layer : result.layers) {
    for (int pass = 0; pass < kPasses; ++pass) {
      if (!layer.passes[pass].transfer.is_zero()) sums[{layer.name, pass}] += layer.passes[pass];
    }
  }
  if (sums.empty()) return "";
  std::vector<std::pair<Key, PassResult>> lines(sums.begin(), sums.end());
  std::stable_sort(lines.begin(), lines.end(), [](const auto& a, const auto& b) {
    return std::tie(a.second.exposed, a.second.transfer) >
           std::tie(b.second.exposed, b.second.transfer);
  });
  lines.resize(std::min(lines.size(), kMostLines));

  constexpr std::string_view kLine = "{:<28.28} {:<4}{:>10}{:>12}{:>13}\n";
  std::string text =
      "\n" + fmt::format(kLine, "Layer", "pass", "exposed", "on the wire", "busbw GB/s");
  for (const auto& [key, sum] : lines) {
    text += fmt::format(kLine, "  " + terminal_text(key.first), kPassNames[key.second],
                        readable(sum.exposed), readable(sum.transfer),
                        fmt::format("{:.1f}", sum.bus_bandwidth() / 1e9));
  }
  return text;
}

}  // namespace

std::string terminal_table(const Report& report) {
  std::string text = description_lines(run_description(report)) + breakdown(report.outcome.result);
  if (report.model != nullptr) text += training_table(*report.model, *report.prediction);
  if (report.goodput != nullptr) text += goodput_summary(*report.goodput);
  text += layers(report.outcome.result) + packets_table(report.outcome.result.network);
  if (report.explanation != nullptr) text += explanation_table(report);
  return text + assumption_lines(report.notes);
}

}  // namespace astra
