#include "workload/training/lowering/chunk_blocks.h"

#include <algorithm>
#include <cmath>

#include "system/program/exchange.h"
#include "workload/training/optimizer.h"

namespace astra {
namespace {

using Part = ChunkPass::Part;

constexpr Label kGatherLabel{static_cast<int>(Operator::kParameters), Pass::kForward};
constexpr Label kReduceLabel{static_cast<int>(Operator::kGradients), Pass::kWeightGradient};

/// Megatron's buckets hold 40 million weights, or a million for each data-parallel rank if that is
/// more, so that a ring's steps stay large.
constexpr double kLeastBucket = 40e6;
constexpr double kBucketPerRank = 1e6;

bool belongs_to(const Action& action, Part part) {
  if (part == Part::kInputGradient) return action.pass != Pass::kWeightGradient;
  return part != Part::kWeightGradient || action.pass == Pass::kWeightGradient;
}

void await_weights(Block& block) {
  block.emplace_back(Await{static_cast<int>(Axis::kExpertDp)});
  block.emplace_back(Await{static_cast<int>(Axis::kDp)});
}

Communicate to_op(Program& program, const Transfer& transfer, const Label& label, bool background) {
  Communicate op{transfer.collective, transfer.size, static_cast<int>(transfer.axis), label,
                 background};
  op.exchange = exchange_entry(program, transfer.exchange);
  return op;
}

/// Appends what `write(round, index)` gives for each bucket, with equal rounds as a loop. A round
/// depends on its bucket and the two neighbours alone, so one that must repeat is not asked for.
template <class Write>
void append_rounds(Block& block, const std::vector<LayerRun>& order, Program& program,
                   const Write& write) {
  for (std::size_t i = 0; i < order.size(); ++i) {
    Repeat* last = block.empty() ? nullptr : std::get_if<Repeat>(&block.back());
    const bool repeats = i >= 2 && i + 1 < order.size() && order[i - 2] == order[i] &&
                         order[i - 1] == order[i] && order[i + 1] == order[i];
    Block round;
    if (!repeats) write(round, i);
    if (last != nullptr && (repeats || program.blocks[last->block] == round)) {
      ++last->count;
    } else {
      block.emplace_back(Repeat{program.add(std::move(round))});
    }
  }
}

}  // namespace

bool ChunkBlocks::prefetches() const {
  return plan_.prefetch_parameters && gathers_weights_once(plan_.sharding);
}

bool ChunkBlocks::reduces_in_buckets() const {
  return plan_.overlap_gradients && plan_.sharding < Sharding::kGradients;
}

BlockId ChunkBlocks::block(const Chunk& chunk, const ChunkPass& pass) {
  const auto [entry, is_new] = chunk_blocks_.try_emplace({chunk, pass});
  if (!is_new) return entry->second;

  const bool forward = pass.part == Part::kForward;
  Block block;
  if (forward && pass.synchronises) {
    block = prefetching(chunk, pass);
  } else if (plan_.sharding >= Sharding::kGradients) {
    block = sharded(chunk, pass);
  } else if (pass.synchronises && reduces_in_buckets()) {
    block = reducing(chunk, pass);
  } else {
    for (const LayerRun& layers : chunk) run(block, layers, pass, Time());
    if (!forward) std::reverse(block.begin(), block.end());
  }
  return entry->second = program_.add(std::move(block));
}

BlockId ChunkBlocks::first_forward(const Chunk& chunk, bool leads, const Chunk* next) {
  Block first;
  await_weights(first);
  first.emplace_back(Repeat{block(chunk, {.synchronises = leads})});
  if (next != nullptr) {
    const Time traffic = gather(first, weights_of(*next), true);
    first.emplace_back(Compute{training_.slowdown(traffic, traffic), kGatherLabel});
  }
  return program_.add(std::move(first));
}

Block ChunkBlocks::before_first_pass(const Chunk& first, bool leads, const Weights& weights) const {
  Block block;
  if (prefetches()) {
    gather(block, leads ? weights_of(buckets(first, false).front()) : weights_of(first), true);
  } else if (gathers_weights_once(plan_.sharding)) {
    gather(block, weights, false);
  }
  return block;
}

Block ChunkBlocks::after_last_pass(const Weights& weights) const {
  Block block;
  if (reduces_in_buckets()) {
    await_weights(block);
  } else if (plan_.sharding < Sharding::kGradients) {
    reduce(block, weights, false);
  }
  return block;
}

/// Each bucket runs while the next one's weights arrive.
Block ChunkBlocks::prefetching(const Chunk& chunk, const ChunkPass& pass) {
  const std::vector<Bucket> order = buckets(chunk, false);
  Block block;
  append_rounds(block, order, program_, [&](Block& round, std::size_t i) {
    const Time traffic =
        i + 1 < order.size() ? gather(round, weights_of(order[i + 1]), true) : Time();
    run(round, order[i], pass, traffic);
    await_weights(round);
  });
  return block;
}

/// Each bucket's gradients leave as soon as they are ready, and nothing waits for them.
Block ChunkBlocks::reducing(const Chunk& chunk, const ChunkPass& pass) {
  Block block;
  Time traffic;
  const std::vector<Bucket> order = buckets(chunk, true);
  append_rounds(block, order, program_, [&](Block& round, std::size_t i) {
    run(round, order[i], pass, traffic);
    traffic = reduce(round, weights_of(order[i]), true);
  });
  return block;
}

/// No rank keeps whole gradients, and perhaps no whole weights, so they travel in every pass:
/// beside a bucket, the gradients of the one before and the weights of the one after.
Block ChunkBlocks::sharded(const Chunk& chunk, const ChunkPass& pass) {
  const Part part = pass.part;
  const bool gathers = plan_.sharding == Sharding::kParameters && part != Part::kWeightGradient;
  const bool reduces = part == Part::kBackward || part == Part::kWeightGradient;
  const std::vector<Bucket> order = buckets(chunk, part != Part::kForward);
  Block block;
  if (gathers) gather(block, weights_of(order.front()), false);
  append_rounds(block, order, program_, [&](Block& round, std::size_t i) {
    const bool has_next = gathers && i + 1 < order.size();
    const bool has_last = reduces && i > 0;
    Time traffic;
    for (const bool background : {false, true}) {
      if (has_last && plan_.overlap_gradients == background) {
        traffic += reduce(round, weights_of(order[i - 1]), background);
      }
      if (has_next && plan_.prefetch_parameters == background) {
        traffic += gather(round, weights_of(order[i + 1]), background);
      }
    }
    run(round, order[i], pass, traffic);
    await_weights(round);
  });
  if (reduces) reduce(block, weights_of(order.back()), false);
  return block;
}

std::vector<ChunkBlocks::Bucket> ChunkBlocks::buckets(const Chunk& chunk, bool backwards) const {
  const double wanted =
      plan_.sharding == Sharding::kParameters
          ? 0
          : std::max(kLeastBucket, kBucketPerRank * training_.communicator(Axis::kDp).size);
  std::vector<Bucket> order;
  for (const auto [kind, count] : chunk) {
    const double each = std::max(1.0, work_[kind].weights.total());
    const int most = static_cast<int>(std::clamp<double>(std::ceil(wanted / each), 1, count));
    for (int left = count; left > 0; left -= most) order.push_back({kind, std::min(left, most)});
  }
  if (backwards) std::reverse(order.begin(), order.end());
  return order;
}

Weights ChunkBlocks::weights_of(const Bucket& bucket) const {
  return work_[bucket.kind].weights * bucket.count;
}

Weights ChunkBlocks::weights_of(const Chunk& chunk) const {
  Weights sum;
  for (const LayerRun& layers : chunk) sum += weights_of(layers);
  return sum;
}

Time ChunkBlocks::gather(Block& block, const Weights& weights, bool background) const {
  return communicate(block, Collective::kAllGather, weights, 2, kGatherLabel, background);
}

Time ChunkBlocks::reduce(Block& block, const Weights& weights, bool background) const {
  return communicate(block, gradient_collective(plan_.sharding), weights,
                     training_.stack.reduction_bytes, kReduceLabel, background);
}

/// Returns for about how long it runs beside compute.
Time ChunkBlocks::communicate(Block& block, Collective collective, const Weights& weights,
                              int bytes_each, const Label& label, bool background) const {
  Time traffic;
  for (const auto& [count, axis] :
       {std::pair{weights.dense, Axis::kDp}, {weights.routed, Axis::kExpertDp}}) {
    const Transfer transfer{collective, Bytes::nearest(count * bytes_each), axis};
    if (is_empty(collective, transfer.size, training_.communicator(axis).size)) continue;
    block.emplace_back(to_op(program_, transfer, label, background));
    if (background) traffic += training_.rough_time(transfer);
  }
  return traffic;
}

void ChunkBlocks::run(Block& block, const Bucket& bucket, const ChunkPass& pass, Time traffic) {
  block.emplace_back(Repeat{layer_block(bucket.kind, pass), bucket.count});
  if (traffic.is_zero()) return;
  const LayerWork& layer = work_[bucket.kind];
  const bool forward = pass.part == Part::kForward;
  const Time compute = compute_of(forward ? layer.forward : layer.backward) * bucket.count;
  block.emplace_back(
      Compute{training_.slowdown(compute, traffic), forward ? kGatherLabel : kReduceLabel});
}

BlockId ChunkBlocks::layer_block(LayerKind kind, const ChunkPass& pass) {
  const bool paired = pass.paired && has_experts(kind) && plan_.ep > 1;
  const auto [entry, is_new] = layer_blocks_.try_emplace({kind, pass.part, paired});
  if (!is_new) return entry->second;

  const LayerWork& layer = work_[kind];
  const Actions& actions = pass.part == Part::kForward ? layer.forward : layer.backward;
  Block hidden;
  Time traffic;
  Block block;
  block.reserve(2 * actions.size());
  for (const Action& action : actions) {
    if (!belongs_to(action, pass.part)) continue;
    const Label label{static_cast<int>(action.op), action.pass};
    const std::optional<Transfer>& transfer = action.transfer;
    if (transfer && action.overlapped) block.emplace_back(to_op(program_, *transfer, label, true));
    if (!action.compute.is_zero()) block.emplace_back(Compute{action.compute, label});
    if (!transfer) continue;
    if (action.overlapped) {
      block.emplace_back(Await{static_cast<int>(transfer->axis)});
    } else if (paired && transfer->axis == Axis::kEp) {
      hidden.emplace_back(to_op(program_, *transfer, label, true));
      traffic += training_.rough_time(*transfer);
    } else {
      block.emplace_back(to_op(program_, *transfer, label, false));
    }
  }
  // The two passes of a pair run one after the other here, so each stands in for its partner.
  if (!hidden.empty()) {
    const Label label{static_cast<int>(Operator::kRouter), actions.back().pass};
    block.insert(block.begin(), hidden.begin(), hidden.end());
    block.emplace_back(Compute{training_.slowdown(compute_of(actions), traffic), label});
    block.emplace_back(Await{static_cast<int>(Axis::kEp)});
  }
  return entry->second = program_.add(std::move(block));
}

}  // namespace astra
