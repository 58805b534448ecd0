#include "system/runtime/interpreter/linker.h"

#include <cstdint>
#include <unordered_map>
#include <utility>
#include <variant>

namespace astra {
namespace {

class StageLinker {
 public:
  StageLinker(const Job& job, int stage, OperationTable& operations, LinkedJob& linked)
      : job_(job), stage_(stage), groups_(job.groups(stage)), table_(operations), linked_(linked) {}

  void link() {
    const std::size_t first = linked_.blocks.size();
    linked_.stages.push_back(block(job_.program.stages[stage_]));
    StageTotals& totals = linked_.manifest.stages.emplace_back(job_.program.layers.size());
    // A block comes after all that it repeats, so one pass backwards counts every run.
    runs_[linked_.stages.back()] = 1;
    for (std::size_t left = linked_.blocks.size(); left > first; --left) {
      add_up(linked_.blocks[left - 1], totals);
    }
  }

 private:
  using Target = LinkedBlock::Target;

  const LinkedBlock* block(BlockId id) {
    if (const auto found = blocks_.find(id); found != blocks_.end()) return found->second;
    LinkedBlock result{job_.program.blocks.at(id)};
    for (const Op& any : result.ops) {
      result.targets.push_back(std::visit([&](const auto& op) { return add(result, op); }, any));
    }
    return blocks_[id] = &linked_.blocks.emplace_back(std::move(result));
  }

  static void drain(LinkedBlock& into, StreamSet streams) {
    into.drains |= streams;
    into.leaves_busy &= ~streams;
  }

  static Target add(LinkedBlock& into, const Compute& op) {
    into.only_computes &= op.stream == kNoEntry && op.load == kNoEntry;
    if (op.stream != kNoEntry) into.leaves_busy |= stream_bit(op.stream);
    if (op.stream == kNoEntry) into.compute += op.duration;
    return {};
  }

  Target add(LinkedBlock& into, const Communicate& op) {
    const GroupSet& groups = groups_.at(op.communicator);
    if (is_empty(op.collective, op.size, groups.size)) return {};
    into.only_computes = false;
    linked_.manifest.shares_gpu |= op.gpu_share > 0;
    if (op.background) into.leaves_busy |= stream_bit(op.communicator);
    if (!op.background) drain(into, stream_bit(op.communicator));
    return {table_.id_of(job_.operation_on(groups, op))};
  }

  static Target add(LinkedBlock& into, const Await& op) {
    into.only_computes &= op.later == 0;
    if (op.later == 0) drain(into, stream_bit(op.communicator));
    return {};
  }

  Target add(LinkedBlock& into, const Send& op) {
    into.only_computes = false;
    const int id = op.size.is_zero() ? kNoOperation : table_.id_of(job_.operation(stage_, op));
    return {id, linked_.manifest.pipe_id(job_.program, {stage_, op.stage, op.tag, id})};
  }

  Target add(LinkedBlock& into, const Receive& op) {
    into.only_computes = false;
    return {.pipe = linked_.manifest.pipe_id(job_.program, {op.stage, stage_, op.tag})};
  }

  Target add(LinkedBlock& into, const Repeat& op) {
    if (op.count <= 0) return {};
    const LinkedBlock* body = block(op.block);
    into.compute += body->compute * op.count;
    into.only_computes &= body->only_computes;
    drain(into, body->drains);
    into.leaves_busy |= body->leaves_busy;
    return {.body = body};
  }

  void add_up(const LinkedBlock& block, StageTotals& totals) {
    const std::int64_t runs = runs_[&block];
    for (std::size_t i = 0; i < block.ops.size(); ++i) {
      const Op& op = block.ops[i];
      const auto [operation, pipe, body] = block.targets[i];
      if (body != nullptr) runs_[body] += runs * std::get<Repeat>(op).count;
      const auto* compute = std::get_if<Compute>(&op);
      if (compute != nullptr && compute->stream == kNoEntry) {
        totals.add(LedgerEntry::of(*compute), runs);
      }
      if (operation == kNoOperation) continue;
      totals.operations += runs;
      if (const auto* collective = std::get_if<Communicate>(&op)) {
        const Cause cause = job_.program.communicators[collective->communicator].cause;
        totals.add(LedgerEntry::of(*collective, cause, groups_[collective->communicator].size),
                   runs);
      }
    }
  }

  const Job& job_;
  int stage_;
  std::vector<GroupSet> groups_;  ///< By communicator.
  OperationTable& table_;
  LinkedJob& linked_;
  std::unordered_map<BlockId, const LinkedBlock*> blocks_;
  std::unordered_map<const LinkedBlock*, std::int64_t> runs_;
};

}  // namespace

LinkedJob link_job(const Job& job, OperationTable& operations) {
  LinkedJob linked;
  for (int stage = 0; stage < std::ssize(job.program.stages); ++stage) {
    StageLinker(job, stage, operations, linked).link();
  }
  return linked;
}

}  // namespace astra
