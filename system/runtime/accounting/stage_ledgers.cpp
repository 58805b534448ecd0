#include "system/runtime/accounting/stage_ledgers.h"

#include <algorithm>

namespace astra {

StageLedgers::StageLedgers(const StageTotals& totals, int members, int iterations)
    : totals_(&totals), iterations_(iterations), ledgers_(members, totals.ledger * iterations) {}

int StageLedgers::least_waiting() const {
  const auto wait = [](const Ledger& ledger) { return ledger.peer_wait(); };
  return static_cast<int>(std::ranges::min_element(ledgers_, {}, wait) - ledgers_.begin());
}

LayerResult StageLedgers::layer(const Program& program, int layer, int member) const {
  LayerResult result{.name = program.layers[layer]};
  for (int pass = 0; pass < kPasses; ++pass) {
    const int label = Label{layer, static_cast<Pass>(pass)}.index();
    PassResult& sum = result.passes[pass] = totals_->passes[label] * iterations_;
    const auto booked = [&](const Table& table) {
      return table.empty() || table[label].empty() ? Time() : table[label][member];
    };
    sum.exposed += booked(exposed_);
    sum.compute += booked(extra_compute_);
    sum.transfer += booked(transfer_);
  }
  return result;
}

Result StageLedgers::result_of(const Program& program, const std::vector<StageLedgers>& stages,
                               Time total) {
  Result result{.ranks = program.ranks(), .total = total};
  result.stages.reserve(stages.size());
  result.layers.reserve(program.layers.size());
  for (const StageLedgers& stage : stages) {
    const int first_rank = static_cast<int>(result.stages.size()) * program.ranks_per_stage;
    const int member = stage.least_waiting();
    result.stages.push_back({first_rank + member, stage.ledgers_[member]});
    result.classes.insert(result.classes.end(), stage.ledgers_.begin(), stage.ledgers_.end());
  }
  const auto bubble = [](const StageResult& stage) { return stage.ledger[Cause::kBubble]; };
  result.summary_stage =
      static_cast<int>(std::ranges::min_element(result.stages, {}, bubble) - result.stages.begin());

  for (int layer = 0; layer < static_cast<int>(program.layers.size()); ++layer) {
    const auto runs_it = [&](const StageLedgers& stage) {
      return stage.totals_->runs_layer[layer];
    };
    auto stage = stages.begin() + result.summary_stage;
    if (!runs_it(*stage) && std::ranges::any_of(stages, runs_it)) {
      stage = std::ranges::find_if(stages, runs_it);
    }
    const int member = result.stages[stage - stages.begin()].rank % program.ranks_per_stage;
    result.layers.push_back(stage->layer(program, layer, member));
  }
  return result;
}

}  // namespace astra
