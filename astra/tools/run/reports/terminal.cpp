#include <fmt/format.h>

#include "astra/report/sections/goodput.h"
#include "astra/report/sections/network_log.h"
#include "astra/report/table/formats.h"
#include "astra/report/text/part_names.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/run/reports/report.h"
#include "astra/tools/run/reports/sections.h"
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
  for (const auto& [name, cause] : kIterationParts) {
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

/// The collectives that cost most.
std::string layers(const Result& result) {
  constexpr std::size_t kMostLines = 8;
  Table table{.columns = {"Layer", "pass", "exposed", "on the wire", {"busbw GB/s", "{:.1f}"}}};
  for (const auto& [name, pass, sum] : layer_sums(result, /*only_communication=*/true)) {
    if (table.rows.size() == kMostLines) break;
    table.rows.push_back(
        {name, kPassNames[pass], sum.exposed, sum.transfer, sum.bus_bandwidth() / 1e9});
  }
  return table.rows.empty() ? "" : '\n' + laid_out(table, {"{:<28.28} {:<4}{:>10}{:>12}{:>13}"});
}

}  // namespace

std::string terminal_table(const Report& report) {
  std::string text = description_lines(run_description(report)) + breakdown(report.outcome.result);
  if (report.model != nullptr) text += training_lines(*report.model, *report.prediction);
  if (report.goodput != nullptr) text += goodput_summary(*report.goodput);
  text += layers(report.outcome.result) + packets_lines(report.outcome.result.network);
  if (report.explanation != nullptr) text += explanation_lines(report);
  return text + assumption_lines(report.notes);
}

}  // namespace astra
