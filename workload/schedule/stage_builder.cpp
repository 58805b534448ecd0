#include "workload/schedule/stage_builder.h"

#include <span>

namespace astra {
namespace {

constexpr int kForward = +1;
constexpr int kBackward = -1;

int tag_of(int direction) { return direction == kForward ? 0 : 1; }

}  // namespace

void StageBuilder::forward(int chunk, int micro_batch) {
  receive(chunk, kForward);
  run(pipeline_.forward, chunk, micro_batch);
  send(chunk, kForward);
}

void StageBuilder::backward(int chunk, int micro_batch) {
  receive(chunk, kBackward);
  run(pipeline_.backward, chunk, micro_batch);
  send(chunk, kBackward);
}

void StageBuilder::input_gradient(int chunk, int micro_batch) {
  receive(chunk, kBackward);
  run(pipeline_.input_gradient, chunk, micro_batch);
  send(chunk, kBackward);
}

void StageBuilder::weight_gradient(int chunk, int micro_batch) {
  run(pipeline_.weight_gradient, chunk, micro_batch);
}

void StageBuilder::pair(int forward_chunk, int forward_batch, int backward_chunk,
                        int backward_batch) {
  receive(forward_chunk, kForward);
  receive(backward_chunk, kBackward);
  std::optional<BlockId> after_sends;
  if (pipeline_.pair) {
    const PassPair both = pipeline_.pair(stage_, forward_chunk, backward_chunk);
    ops_.emplace_back(Repeat{both.before_sends});
    after_sends = both.after_sends;
    note_batch(forward_batch);
    note_batch(backward_batch);
  } else {
    run(pipeline_.paired_forward ? pipeline_.paired_forward : pipeline_.forward, forward_chunk,
        forward_batch);
    run(pipeline_.paired_backward ? pipeline_.paired_backward : pipeline_.backward, backward_chunk,
        backward_batch);
  }
  send(forward_chunk, kForward);
  send(backward_chunk, kBackward);
  if (after_sends) ops_.emplace_back(Repeat{*after_sends});
}

void StageBuilder::forward_and_backward(int forward_chunk, int forward_batch, int backward_chunk,
                                        int backward_batch) {
  if (pipeline_.pair) {
    pair(forward_chunk, forward_batch, backward_chunk, backward_batch);
  } else {
    forward(forward_chunk, forward_batch);
    backward(backward_chunk, backward_batch);
  }
}

inline std::optional<int> StageBuilder::neighbour(int chunk, int direction) const {
  const int stages = pipeline_.stages;
  const bool looped = route_ == ChunkRoute::kLooped;
  const int next = stage_ + (looped || chunk == 0 ? direction : -direction);
  if (next >= 0 && next < stages) return next;
  const int next_chunk = chunk + direction;
  if (!looped || stages == 1 || next_chunk < 0 || next_chunk >= pipeline_.chunks)
    return std::nullopt;
  return next < 0 ? stages - 1 : 0;
}

void StageBuilder::receive(int chunk, int direction) {
  if (const auto from = neighbour(chunk, -direction)) {
    ops_.emplace_back(Receive{*from, tag_of(direction)});
  }
}

void StageBuilder::run(const Pipeline::Work& work, int chunk, int micro_batch) {
  ops_.emplace_back(Repeat{work(stage_, chunk, micro_batch)});
  note_batch(micro_batch);
}

void StageBuilder::note_batch(int micro_batch) {
  batches_ = {std::min(batches_.lowest, micro_batch), std::max(batches_.highest, micro_batch)};
}

void StageBuilder::send(int chunk, int direction) {
  if (const auto to = neighbour(chunk, direction)) {
    ops_.emplace_back(Send{*to, tag_of(direction), pipeline_.message});
  }
}

std::int64_t StageBuilder::skip_alike(std::int64_t most, int stride) {
  const int below = batches_.lowest - 1;
  const int per_chunk = pipeline_.micro_batches / (route_ == ChunkRoute::kMirrored ? 2 : 1);
  const int above = per_chunk - 2 - batches_.highest;
  if (!pipeline_.alike || below < 0 || above < 0) return 0;
  const std::int64_t skipped =
      std::min<std::int64_t>(most, stride > 0 ? above / stride : below / -stride);
  (stride > 0 ? batches_.highest : batches_.lowest) += static_cast<int>(skipped * stride);
  return skipped;
}

void StageBuilder::end_round(Rounds& rounds, std::int64_t count) {
  const std::span<const Op> written = std::span(ops_).subspan(rounds.start);
  const std::size_t length = written.size() - rounds.length;
  if (length == 0) return;
  if (std::ranges::equal(written.first(rounds.length), written.last(length))) {
    ops_.resize(ops_.size() - length);
    rounds.count += count;
  } else {
    roll_up(rounds);
    rounds = {ops_.size() - length, length, count};
  }
}

void StageBuilder::roll_up(const Rounds& rounds) {
  if (rounds.count < 2) return;
  const auto first = ops_.begin() + static_cast<std::ptrdiff_t>(rounds.start);
  const auto end = first + static_cast<std::ptrdiff_t>(rounds.length);
  // Equal loops share a block, so that the rounds around them are equal too. Such a round has no
  // more than a loop for each chunk's forward and backward passes.
  const auto recent =
      std::span(loops_).last(std::min<std::size_t>(loops_.size(), 2 * pipeline_.chunks + 2));
  const auto known = std::ranges::find_if(recent, [&](BlockId loop) {
    return std::ranges::equal(program_.blocks[loop], std::span(first, end));
  });
  const BlockId body =
      known != recent.end() ? *known : loops_.emplace_back(program_.add({first, end}));
  *first = Repeat{body, rounds.count};
  ops_.erase(first + 1, end);
}

Block StageBuilder::finish() && {
  end_round();
  roll_up(rounds_);
  return std::move(ops_);
}

}  // namespace astra
