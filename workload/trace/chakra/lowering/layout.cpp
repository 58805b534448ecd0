#include "workload/trace/chakra/lowering/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "system/input/text/text_input.h"
#include "system/runtime/job.h"

namespace astra::chakra {
namespace {

/// The communicator that has `group` among its groups, if any has.
std::optional<Communicator> tiling_of(const ProcessGroup& group, int gpus) {
  if (!group.ranks) return std::nullopt;
  const std::vector<int>& ranks = *group.ranks;
  if (ranks.empty()) return Communicator{group.cause, 1, gpus};
  const int size = static_cast<int>(ranks.size());
  const int stride = size > 1 ? ranks[1] - ranks[0] : 1;
  const auto is_off = [&](int a, int b) { return b - a != stride; };
  if (std::ranges::adjacent_find(ranks, is_off) != ranks.end()) return std::nullopt;
  if (ranks[0] % (stride * size) >= stride) return std::nullopt;
  return Communicator{group.cause, stride, size};
}

template <class Visit>
void for_each_group(const RankTrace& rank, const Visit& visit) {
  for (int channel = 0; channel < std::ssize(rank.groups); ++channel) {
    if (rank.graph->channels[channel].kind != NodeKind::kCollective) continue;
    visit(channel, rank.groups[channel]);
  }
}

class LayoutMaker {
 public:
  LayoutMaker(const Trace& trace, int gpus) : trace_(trace), gpus_(gpus) {
    for (const ProcessGroup& group : trace.groups) tilings_.push_back(tiling_of(group, gpus));
  }

  Layout make() && {
    int width = widest_stage();
    const bool tiled = groups_tile(width);
    if (!tiled) width = 1;
    layout_.program.ranks_per_stage = width;
    for (std::size_t rank = 0; rank < trace_.ranks.size(); rank += width) {
      layout_.stages.push_back(&trace_.ranks[rank]);
    }
    taken_.resize(layout_.stages.size());

    std::map<int, int> place_of;
    std::vector<int> groups;  // In the trace, by their place in the layout.
    for (int stage = 0; stage < std::ssize(layout_.stages); ++stage) {
      if (tiled) place_of.clear();
      for_each_group(*layout_.stages[stage], [&](int channel, int group) {
        const auto [entry, is_new] = place_of.try_emplace(group, groups.size());
        if (is_new) {
          groups.push_back(group);
          layout_.groups.push_back({.ranks = ranks_of(group)});
        }
        layout_.groups[entry->second].members.push_back({stage, channel});
      });
    }
    for (std::size_t index = 0; index < groups.size(); ++index) {
      StageGroup& placed = layout_.groups[index];
      const ProcessGroup& group = trace_.groups[groups[index]];
      assign_communicator(placed, tiled ? *tilings_[groups[index]] : Communicator{group.cause},
                          group.stream);
      if (!tiled && placed.ranks.size() > 1) {
        layout_.program.groups.push_back({placed.communicator, placed.ranks});
      }
    }
    for (const auto& shape : communicators_) {
      layout_.program.communicators.push_back(shape.value_or(Communicator()));
    }
    for (const RankTrace* rank : layout_.stages) add_workers(*rank);
    return std::move(layout_);
  }

 private:
  void add_workers(const RankTrace& rank) {
    std::vector<Communicator>& communicators = layout_.program.communicators;
    for (const Channel& channel : rank.graph->channels) {
      if (channel.kind != NodeKind::kWork) continue;
      const int index = static_cast<int>(communicators.size());
      if (!layout_.workers.try_emplace({channel.worker, channel.tag}, index).second) continue;
      communicators.push_back({.worker = channel.worker});
      if (communicators.size() <= kMostCommunicators) continue;
      trace_.refuse(rank, channel.nodes[0],
                    fmt::format("needs more than the {} streams of a rank; use fewer workers",
                                kMostCommunicators));
    }
  }

  bool alike(const RankTrace& a, const RankTrace& b) const {
    bool same = a.graph == b.graph;
    if (!same) return false;
    for_each_group(a, [&](int channel, int group) {
      same = same && tilings_[group] == tilings_[b.groups[channel]];
    });
    return same;
  }

  int widest_stage() const {
    int width = gpus_;
    for (int rank = 0; rank < std::ssize(trace_.ranks); ++rank) {
      if (rank > 0 && alike(trace_.ranks[rank - 1], trace_.ranks[rank])) continue;
      width = std::gcd(width, rank);
      for (const Channel& channel : trace_.ranks[rank].graph->channels) {
        width = std::gcd(width, channel.peer_offset);
      }
    }
    return width;
  }

  bool groups_tile(int width) const {
    bool all = true;
    for (const RankTrace& rank : trace_.ranks) {
      for_each_group(rank, [&](int channel, int group) {
        const std::optional<Communicator>& tiling = tilings_[group];
        if (tiling && width % (tiling->stride * tiling->size) == 0) return;
        all = false;
        if (trace_.ranks.size() > 1) return;
        trace_.refuse(
            rank, rank.graph->channels[channel].nodes[0],
            fmt::format("runs on process group {}, and groups like it do not tile {} GPUs; {}",
                        in_quotes(trace_.groups[group].name), gpus_,
                        tiling
                            ? fmt::format("give -g a multiple of {}", tiling->stride * tiling->size)
                            : "give every rank's file"));
      });
    }
    return all;
  }

  std::vector<int> ranks_of(int group) const {
    std::vector<int> ranks = *trace_.groups[group].ranks;
    if (!ranks.empty()) return ranks;
    ranks.resize(gpus_);
    std::iota(ranks.begin(), ranks.end(), 0);
    return ranks;
  }

  /// Gives a group the communicator that it asks for, or else the first that none of its members
  /// has yet. Routes are hashed from a communicator's index, so an export must get its own back.
  void assign_communicator(StageGroup& group, const Communicator& shape,
                           std::optional<int> wanted) {
    std::uint64_t taken = 0;
    for (const StageGroup::Member& member : group.members) taken |= taken_[member.stage];
    const auto is_free = [&](std::size_t index) {
      return (taken >> index & 1U) == 0 &&
             (index >= communicators_.size() || communicators_[index].value_or(shape) == shape);
    };
    std::size_t index = 0;
    if (wanted && is_free(*wanted)) index = *wanted;
    while (index < kMostCommunicators && !is_free(index)) ++index;
    if (index == kMostCommunicators) {
      const RankTrace& rank = *layout_.stages[group.members[0].stage];
      trace_.refuse(rank, rank.graph->channels[group.members[0].channel].nodes[0],
                    fmt::format("runs on a process group that needs more than the {} streams of a "
                                "rank; give groups of the same ranks one name",
                                kMostCommunicators));
    }
    communicators_.resize(std::max(communicators_.size(), index + 1));
    communicators_[index] = shape;
    group.communicator = static_cast<int>(index);
    for (const StageGroup::Member& member : group.members) {
      taken_[member.stage] |= std::uint64_t{1} << index;
    }
  }

  const Trace& trace_;
  int gpus_;
  std::vector<std::optional<Communicator>> tilings_;  ///< By group.
  std::vector<std::optional<Communicator>> communicators_;
  std::vector<std::uint64_t> taken_;  ///< By stage, a bit for each communicator.
  Layout layout_;
};

}  // namespace

Layout lay_out(const Trace& trace, int gpus) { return LayoutMaker(trace, gpus).make(); }

}  // namespace astra::chakra
