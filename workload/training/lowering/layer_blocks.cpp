#include "workload/training/lowering/layer_blocks.h"

#include <span>
#include <utility>

namespace astra {
namespace {

bool belongs_to(const Action& action, PassPart part) {
  if (part == PassPart::kInputGradient) return action.pass != Pass::kWeightGradient;
  return part != PassPart::kWeightGradient || action.pass == Pass::kWeightGradient;
}

bool moves_tokens(const Action& action) {
  return action.transfer && action.transfer->axis == Axis::kEp;
}

/// Weaves two passes together. Each runs until it has sent tokens on their way, and then gives the
/// GPU to the other. Weight gradients, which nothing waits for, are put off until such a moment.
/// With the backward pass first, this is Megatron's order:
///
///     GPU:     attention F | experts B | experts W, experts F | attention B, W
///     tokens:  combine B   | dispatch F | dispatch B          | combine F
class PairWeaver {
 public:
  explicit PairWeaver(OpWriter& ops) : ops_(ops) {}

  /// Returns what is put off at the end if the pair `sends`.
  Block weave(const Actions& forward, const Actions& backward, bool sends) {
    Side ahead{forward};
    Side behind{backward};
    while (!has_ended(ahead) || !has_ended(behind)) {
      resume(behind);
      if (!sends || !has_ended(behind)) catch_up(block);
      resume(ahead);
    }
    Block rest;
    catch_up(rest);
    return rest;
  }

  Block block;

 private:
  struct Side {
    std::span<const Action> left;
    int needs = 0;  ///< So many of the transfers issued must end before it goes on.
  };

  bool has_ended(const Side& side) const { return side.left.empty() && side.needs <= awaited_; }

  void resume(Side& side) {
    if (side.needs > awaited_) {
      block.emplace_back(Await{static_cast<int>(Axis::kEp), issued_ - side.needs});
      awaited_ = side.needs;
    }
    while (!side.left.empty()) {
      const Action& action = side.left.front();
      // Transfers with nothing between them go together.
      if (side.needs > awaited_ && !(moves_tokens(action) && action.compute.is_zero())) return;
      side.left = side.left.subspan(1);
      // While the host waits for one side's token counts, the GPU has the other's work.
      if (action.op != Operator::kRouter) {
        ops_.wait_for(block, OpWriter::Queue::kStalls, action.stall, label_of(action));
      }
      if (moves_tokens(action)) {
        if (!action.overlapped) ops_.compute(block, action);
        ops_.communicate(block, *action.transfer, label_of(action), true);
        if (action.overlapped) ops_.compute(block, action);
        side.needs = ++issued_;
      } else if (action.pass == Pass::kWeightGradient && !action.transfer) {
        put_off_.push_back(&action);
      } else {
        ops_.run(block, action);
      }
    }
  }

  void catch_up(Block& into) {
    for (const Action* action : std::exchange(put_off_, {})) ops_.compute(into, *action);
  }

  OpWriter& ops_;
  int issued_ = 0;
  int awaited_ = 0;
  std::vector<const Action*> put_off_;
};

}  // namespace

BlockId LayerBlocks::alone(LayerKind kind, PassPart part) {
  const auto [entry, is_new] = alone_.try_emplace({kind, part});
  if (!is_new) return entry->second;

  const Actions& actions = part == PassPart::kForward ? work_[kind].forward : work_[kind].backward;
  Time launch;
  Time stall;
  Label label;
  for (const Action& action : actions) {
    if (!belongs_to(action, part)) continue;
    if (launch.is_zero() || !action.stall.is_zero()) label = label_of(action);
    launch += action.launch;
    stall += action.stall;
  }
  Block block;
  block.reserve(2 * actions.size());
  ops_.wait_for(block, OpWriter::Queue::kStalls, stall, label);
  for (const Action& action : actions) {
    if (belongs_to(action, part)) ops_.run(block, action);
  }
  ops_.run_beside(block, OpWriter::Queue::kLaunches, launch, label);
  return entry->second = program_.add(std::move(block));
}

PassPair LayerBlocks::paired(LayerKind forward, LayerKind backward, bool sends) {
  const auto [entry, is_new] = paired_.try_emplace({forward, backward, sends});
  PassPair& pair = entry->second;
  if (!is_new) return pair;

  const Actions& ahead = work_[forward].forward;
  const Actions& behind = work_[backward].backward;
  PairWeaver weaver(ops_);
  Block rest = weaver.weave(ahead, behind, sends);
  const Time launch = launch_of(ahead) + launch_of(behind);
  ops_.run_beside(weaver.block, OpWriter::Queue::kLaunches, launch, label_of(ahead.front()));
  pair.before_sends = program_.add(std::move(weaver.block));
  if (!rest.empty()) pair.after_sends = program_.add(std::move(rest));
  return pair;
}

}  // namespace astra
