#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "system/runtime/job.h"

namespace astra::test {

/// Makes up a program of any ops, in nested repeats. A message is added to its sender's and its
/// receiver's block at once, so the program can always finish.
class ArbitraryProgram {
 public:
  /// Returns a number from `low` to `high`.
  using Choice = std::function<int(int low, int high)>;

  explicit ArbitraryProgram(Choice between) : between_(std::move(between)) {}

  Program make() && {
    const int tp = 1 << between_(0, 3);
    const int dp = between_(1, 3);
    stages_ = between_(1, 3);
    program_ = {.ranks_per_stage = tp * dp,
                .communicators = {{Cause::kTp, 1, tp},
                                  {Cause::kDp, tp, dp},
                                  {Cause::kEp, 1, tp * dp},
                                  {.worker = Worker::kHost},
                                  {.worker = Worker::kOffload}},
                .layers = {"a", "b"}};
    shares_ = between_(0, 2) > 0;
    for (int left = between_(0, 5) - 3; left > 0; --left) {
      std::vector<double>& factors = program_.loads.emplace_back(between_(1, 2 * tp));
      for (double& factor : factors) factor = between_(0, 8) / 4.0;
    }
    program_.stages = blocks(2);
    return std::move(program_);
  }

 private:
  Label label() { return {between_(0, 1), static_cast<Pass>(between_(0, 2))}; }
  Bytes size() { return Bytes(between_(0, 7) == 0 ? 0 : between_(1, 4'000'000)); }
  Time duration() { return Time(between_(0, 7) == 0 ? 0 : between_(1, 30'000'000)); }
  Compute compute() {
    return {duration(), label(), between_(kNoEntry, static_cast<int>(program_.loads.size()) - 1)};
  }
  Compute work(int worker) { return {duration() * between_(1, 3), label(), kNoEntry, worker}; }
  int later() { return between_(0, 3) / 2 * between_(1, 2); }

  void add_local(Block& block) {
    const int stream = between_(0, 2);
    const int worker = between_(3, 4);
    const auto collective = [&](bool background) {
      return Communicate{kCollectives[between_(0, 3)].value, size(), stream, label(), background,
                         shares_ ? between_(0, 3) * 0.1 : 0};
    };
    switch (between_(0, 10)) {
      case 0: block.emplace_back(collective(false)); break;
      case 1:
      case 2: block.emplace_back(collective(true)); break;
      case 3: block.emplace_back(Await{stream, later()}); break;
      case 4: block.insert(block.end(), {collective(true), compute(), Await{stream}}); break;
      case 5: block.emplace_back(work(worker)); break;
      case 6: block.emplace_back(Await{worker, later()}); break;
      case 7:
        block.emplace_back(work(worker));
        for (int left = between_(0, 2); left > 0; --left) add_local(block);
        block.emplace_back(Await{worker});
        break;
      default: block.emplace_back(compute());
    }
  }

  /// One for each stage.
  std::vector<BlockId> blocks(int depth) {
    std::vector<Block> made(stages_);
    for (int left = between_(1, 6); left > 0; --left) {
      const int kind = between_(0, depth > 0 ? 5 : 3);
      const int from = between_(0, stages_ - 1);
      if (kind == 0 && stages_ > 1) {
        const int to = (from + between_(1, stages_ - 1)) % stages_;
        const int tag = between_(0, 2);
        made[from].emplace_back(Send{to, tag, size()});
        made[to].emplace_back(Receive{from, tag});
      } else if (kind <= 1) {
        for (Block& block : made) add_local(block);
      } else if (kind <= 3) {
        for (Block& block : made)
          block.emplace_back(Repeat{layer(), between_(0, 3) * between_(1, 2)});
      } else {
        const std::vector<BlockId> inner = blocks(depth - 1);
        const int count = between_(1, depth == 2 ? 12 : 3);
        for (int i = 0; i < stages_; ++i) made[i].emplace_back(Repeat{inner[i], count});
      }
    }
    std::vector<BlockId> ids;
    for (Block& block : made) ids.push_back(program_.add(std::move(block)));
    return ids;
  }

  /// A block with no message, which any stage may repeat.
  BlockId layer() {
    const int index = between_(0, 3);
    while (std::ssize(layers_) <= index) {
      Block block;
      for (int left = between_(1, 4); left > 0; --left) add_local(block);
      layers_.push_back(program_.add(std::move(block)));
    }
    return layers_[index];
  }

  Choice between_;
  int stages_ = 1;
  bool shares_ = false;
  Program program_;
  std::vector<BlockId> layers_;
};

}  // namespace astra::test
