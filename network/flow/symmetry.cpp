#include "network/flow/symmetry.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "system/core/hash.h"

namespace astra {
namespace {

/// One channel of a wave, over all its groups.
struct Sheet {
  std::vector<LinkLoad> loads;          ///< Group after group.
  std::vector<std::size_t> group_ends;  ///< Where each group's loads end.
};

/// Sums that differ only by rounding nearly always agree in these bits. Where they do not, a fold
/// is missed, which costs only time.
std::uint64_t leading_bits(double value) {
  constexpr unsigned kDropped = 20;
  return (std::bit_cast<std::uint64_t>(value) + (1U << (kDropped - 1))) >> kDropped;
}

class Folder {
 public:
  explicit Folder(FootprintTracer& tracer) : tracer_(tracer) {}

  /// Returns false if the groups' latencies differ.
  bool add(const Wave& wave) {
    const std::size_t first_sheet = sheets_.size();
    footprints_.push_back(tracer_.trace(*wave.pattern, wave.groups[0], wave.stream));
    const Footprint& first = footprints_.back();
    for (const PhaseLoad& phase : first) sheets_.resize(sheets_.size() + phase.channels.size());
    collect(first, first_sheet);
    for (int group = 1; group < wave.groups.count; ++group) {
      const Footprint other = tracer_.trace(*wave.pattern, wave.groups[group], wave.stream);
      const auto alike = [](const PhaseLoad& a, const PhaseLoad& b) {
        return a.fill == b.fill && a.floor == b.floor;
      };
      if (!std::ranges::equal(first, other, alike)) return false;
      collect(other, first_sheet);
    }
    for (std::size_t i = first_sheet; i < sheets_.size(); ++i) colour_links(i);
    return true;
  }

  std::optional<std::vector<Footprint>> finish() && {
    auto sheet = sheets_.begin();
    for (Footprint& footprint : footprints_) {
      for (PhaseLoad& phase : footprint) {
        for (ChannelLoad& channel : phase.channels) {
          if (!groups_alike(*sheet)) return std::nullopt;
          channel.links = loads_by_class(*sheet++);
        }
      }
    }
    return std::move(footprints_);
  }

 private:
  void collect(const Footprint& footprint, std::size_t index) {
    for (const PhaseLoad& phase : footprint) {
      for (const ChannelLoad& channel : phase.channels) {
        Sheet& sheet = sheets_[index++];
        sheet.loads.insert(sheet.loads.end(), channel.links.begin(), channel.links.end());
        sheet.group_ends.push_back(sheet.loads.size());
      }
    }
  }

  /// Replaces each load by the sheet's total on that link, and stirs that into the link's colour.
  void colour_links(std::size_t index) {
    std::vector<LinkLoad>& loads = sheets_[index].loads;
    const LinkId highest = std::ranges::max(loads, {}, &LinkLoad::link).link;
    if (highest >= totals_.size()) {
      totals_.resize(highest + 1);
      colours_.resize(highest + 1);
    }
    for (const LinkLoad& load : loads) totals_[load.link] += load.seconds_per_byte;
    for (LinkLoad& load : loads) load.seconds_per_byte = totals_[load.link];
    for (const LinkLoad& load : loads) {
      if (std::exchange(totals_[load.link], 0) == 0) continue;
      colours_[load.link] += hash_of(index, leading_bits(load.seconds_per_byte));
    }
  }

  std::vector<std::uint64_t> colours_of(const Sheet& sheet, std::size_t group) const {
    std::vector<std::uint64_t> colours;
    for (auto i = group == 0 ? 0 : sheet.group_ends[group - 1]; i < sheet.group_ends[group]; ++i) {
      colours.push_back(colours_[sheet.loads[i].link]);
    }
    std::ranges::sort(colours);
    colours.erase(std::unique(colours.begin(), colours.end()), colours.end());
    return colours;
  }

  bool groups_alike(const Sheet& sheet) const {
    const std::vector<std::uint64_t> first = colours_of(sheet, 0);
    for (std::size_t group = 1; group < sheet.group_ends.size(); ++group) {
      if (colours_of(sheet, group) != first) return false;
    }
    return true;
  }

  std::vector<LinkLoad> loads_by_class(const Sheet& sheet) {
    std::vector<LinkLoad> loads;
    for (std::size_t i = 0; i < sheet.group_ends[0]; ++i) {
      const auto [link, total] = sheet.loads[i];
      const auto next_class = static_cast<LinkId>(classes_.size());
      loads.push_back({classes_.try_emplace(colours_[link], next_class).first->second, total});
    }
    std::ranges::stable_sort(loads, {}, &LinkLoad::link);
    const auto same_class = [](const LinkLoad& a, const LinkLoad& b) { return a.link == b.link; };
    loads.erase(std::unique(loads.begin(), loads.end(), same_class), loads.end());
    return loads;
  }

  FootprintTracer& tracer_;
  std::vector<Footprint> footprints_;
  std::vector<Sheet> sheets_;
  std::vector<double> totals_;
  std::vector<std::uint64_t> colours_;
  std::unordered_map<std::uint64_t, LinkId> classes_;
};

}  // namespace

std::optional<std::vector<Footprint>> fold(const std::vector<Wave>& waves,
                                           FootprintTracer& tracer) {
  Folder folder(tracer);
  for (const Wave& wave : waves) {
    if (!folder.add(wave)) return std::nullopt;
  }
  return std::move(folder).finish();
}

}  // namespace astra
