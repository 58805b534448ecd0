#include <fmt/format.h>

#include "astra/report/sections/goodput.h"
#include "astra/report/sections/network_log.h"
#include "astra/report/table/formats.h"
#include "astra/report/text/part_names.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/run/reports/report.h"
#include "astra/tools/run/reports/sections.h"
#include "system/input/text/quantity.h"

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

std::string terminal_table(const RunResult& run) {
  std::string text = description_lines(run_description(run)) + breakdown(run);
  if (run.job.model() != nullptr) text += training_lines(run);
  if (run.goodput) text += goodput_summary(*run.goodput);
  text += layers(run) + packets_lines(run.network);
  if (run.explanation) text += explanation_lines(run);
  return text + assumption_lines(run.notes);
}

}  // namespace astra
