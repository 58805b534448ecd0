#pragma once

#include <vector>

#include "system/result/result.h"
#include "system/runtime/compiler.h"

namespace astra {

/// Records where the time of one stage's classes goes, beyond what its code fixes in advance.
class StageBooks {
 public:
  StageBooks(const StageCode& code, int classes, int iterations = 1);

  /// The class was held from `from` to `until` by a collective that started at `started`.
  void hold(int member, Cause cause, int label, Time from, Time started, Time until) {
    if (until <= from) return;
    Ledger& ledger = ledgers_[member];
    ledger[cause] += until - from;
    if (started > from) ledger.peer_wait() += started - from;
    entry(exposed_, label, member) += until - from;
  }

  /// The class waited from `from` to `until` for a message that was sent at `sent`.
  void await_message(int member, Time from, Time sent, Time until) {
    if (until <= from) return;
    if (sent > from) ledgers_[member][Cause::kBubble] += sent - from;
    ledgers_[member][Cause::kPp] += until - std::max(from, sent);
  }

  void transfer(int member, int label, Time duration) {
    entry(transfer_, label, member) += duration;
  }

  /// A compute took this much longer than the program says.
  void jitter(int member, int label, Time extra) {
    ledgers_[member][Cause::kCompute] += extra;
    entry(jitter_, label, member) += extra;
  }

  void idle(int member, Time duration) { ledgers_[member][Cause::kBubble] += duration; }

  void prefetch(int member) const { fetch(&ledgers_[member]); }

  /// Puts the stages' books together into their job's result.
  static Result close(const Program& program, const std::vector<StageBooks>& stages, Time total);

 private:
  /// By label and then by class. A label's row is allocated when it is first needed.
  using Table = std::vector<std::vector<Time>>;

  Time& entry(Table& table, int label, int member) {
    if (table.empty()) table.resize(code_->fixed_passes.size());
    std::vector<Time>& row = table[label];
    if (row.empty()) row.resize(ledgers_.size());
    return row[member];
  }

  int least_waiting() const;
  LayerResult layer(const Program& program, int layer, int member) const;

  const StageCode* code_;
  int iterations_;
  HugeVector<Ledger> ledgers_;
  Table exposed_;
  Table transfer_;
  Table jitter_;
};

}  // namespace astra
