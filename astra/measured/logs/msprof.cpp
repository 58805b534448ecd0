#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "astra/measured/logs/log.h"
#include "astra/measured/logs/msprof_entries.h"
#include "system/program/program.h"

namespace astra {
namespace {

/// "hcom_allReduce__844_2_1@7" is "allReduce".
std::string kind_of(std::string_view key) {
  key = key.substr(0, std::min(key.find('@'), key.find("__")));
  if (key.starts_with("hcom_")) key.remove_prefix(key.find('_') + 1);
  return std::string(trim(key, "_0123456789"));
}

/// From a cluster's key, "(0, 8, 16)", or from the name that we give a group,
/// "dp_FIRST_STRIDE_SIZE".
std::optional<Communicator> layout_of(std::string_view group) {
  if (group.starts_with('(')) {
    std::vector<int> ranks = ranks_in(group, "(), ");
    std::ranges::sort(ranks);
    if (ranks.size() < 2) return std::nullopt;
    return Communicator{.stride = std::max(1, ranks[1] - ranks[0]),
                        .size = static_cast<int>(ranks.size())};
  }
  const std::size_t digit = group.find_first_of("0123456789");
  if (digit == 0 || digit == std::string_view::npos) return std::nullopt;
  const std::vector<int> numbers = ranks_in(group.substr(digit), "_");
  if (numbers.size() != 3 || numbers[1] == 0 || numbers[2] == 0) return std::nullopt;
  return Communicator{.stride = numbers[1], .size = numbers[2]};
}

/// Sums entries as they come. A cluster's file has the ranks of an operation side by side.
class MsprofTotals {
 public:
  MsprofTotals(std::string path, std::optional<int> ranks)
      : log_{std::move(path), LogFormat::kMsprof}, ranks_(ranks) {}

  void add(const MsprofEntry& entry) {
    const std::string& key = entry.keys.back();
    if (key.starts_with("Total")) {
      has_totals_ = true;
      return;
    }
    if (entry.is_invalid || !entry.elapsed) {
      ++invalid_;
      return;
    }
    const std::string kind = kind_of(key);
    const std::size_t at = key.find('@');
    const std::string group = entry.keys[0].starts_with('(') ? entry.keys[0]
                              : at == std::string::npos      ? ""
                                                             : key.substr(at + 1);
    add_times(entry, kind, group);
    add_call(entry, kind, group);
    if (entry.keys != operation_) end_operation();
    operation_ = entry.keys;
    if (entry.rank) waits_.emplace_back(entry.wait, *entry.rank);
  }

  bool is_empty() const { return operations_.empty(); }

  MeasuredLog finish(Notes& notes) && {
    end_operation();
    for (auto& entry : operations_) log_.operations.push_back(std::move(entry.second));
    for (auto& entry : transports_) log_.transports.push_back(std::move(entry.second));
    for (auto& entry : series_) log_.series.push_back(std::move(entry.second));
    for (const auto& entry : by_rank_) log_.ranks.push_back(entry.second);
    std::ranges::stable_sort(log_.ranks, std::greater<>(), &RankWaiting::caused_ms);
    if (invalid_ > 0) {
      notes.warn({log_.path}, fmt::format("{} operations lack an elapsed time, or have a figure "
                                          "that is no time or size, and are left out",
                                          invalid_));
    }
    if (has_totals_)
      notes.assume("msprof's \"Total Op Info\" repeats the rest, and is not counted");
    if (!log_.series.empty()) {
      notes.assume(
          "msprof records no buffer size: it is worked out from the bytes sent, as for a ring, "
          "and a call's time is its elapsed time less its wait");
    }
    return std::move(log_);
  }

 private:
  void add_times(const MsprofEntry& entry, const std::string& kind, const std::string& group) {
    OperationTimes& times =
        operations_.try_emplace({group, kind}, OperationTimes{kind, group}).first->second;
    times.elapsed_ms.push_back(entry.elapsed.value_or(0));
    times.transit_ms += entry.transit;
    times.wait_ms += entry.wait;
    times.synchronization_ms += entry.synchronization;
    times.idle_ms += entry.idle;
    for (const MsprofEntry::Transport& used : entry.transports) {
      if (used.megabytes == 0 && used.milliseconds == 0) continue;
      TransportTraffic& traffic =
          transports_
              .try_emplace({group, kind, used.name}, TransportTraffic{kind, group, used.name})
              .first->second;
      traffic.megabytes += used.megabytes;
      traffic.milliseconds += used.milliseconds;
      traffic.bandwidths.push_back(used.bandwidth);
    }
  }

  /// In a collective without a root, each rank sends the buffer times the bus factor.
  void add_call(const MsprofEntry& entry, const std::string& kind, const std::string& group) {
    const auto collective = find_named(kCollectives, kind);
    std::optional<Communicator> layout = layout_of(group);
    if (!layout && ranks_) layout = Communicator{.size = *ranks_};
    if (!collective || *collective > Collective::kAllToAll || !layout || layout->size < 2) return;
    const double factor = bus_factor(*collective, layout->size);
    const Bytes size = Bytes::nearest(entry.megabytes_sent() * 1e6 / factor);
    const std::int64_t gpus = std::int64_t{layout->stride} * layout->size;
    if (size.is_zero() || gpus > kMostGpus) return;
    const auto [place, is_new] = series_.try_emplace({group, *collective, size});
    CallSeries& series = place->second;
    if (is_new) {
      series = {.operation = std::string(name_of(kCollectives, *collective)),
                .collective = collective,
                .group = group,
                .ranks = layout->size,
                .size = size,
                .bus_factor = factor,
                .spacing = CallSeries::Spacing{layout->stride, static_cast<int>(gpus)},
                .comparable = true};
    }
    ++series.calls;
    series.times.push_back(milliseconds(std::max(0.0, entry.elapsed.value_or(0) - entry.wait)));
  }

  void end_operation() {
    if (waits_.empty()) return;
    const auto [least, last] = std::ranges::min(waits_);
    double caused = 0;
    for (const auto& [wait, rank] : waits_) {
      RankWaiting& waiting = by_rank_.try_emplace(rank, RankWaiting{rank}).first->second;
      ++waiting.operations;
      waiting.wait_ms += wait;
      caused += wait - least;
    }
    by_rank_[last].came_last += caused > 0 ? 1 : 0;
    by_rank_[last].caused_ms += caused;
    waits_.clear();
  }

  MeasuredLog log_;
  std::optional<int> ranks_;
  std::map<std::array<std::string, 2>, OperationTimes> operations_;
  std::map<std::array<std::string, 3>, TransportTraffic> transports_;
  std::map<std::tuple<std::string, Collective, Bytes>, CallSeries> series_;
  std::map<int, RankWaiting> by_rank_;
  std::vector<std::string> operation_;
  std::vector<std::pair<double, int>> waits_;  ///< In that operation, with their ranks.
  std::int64_t invalid_ = 0;
  bool has_totals_ = false;
};

}  // namespace

MeasuredLog read_msprof(LineStream stream, const LogOptions& options, Notes& notes) {
  const std::string path = stream.path();
  MsprofTotals totals(path, options.tests.ranks);
  const std::optional<int> broken = for_each_msprof_entry(
      std::move(stream), [&](const MsprofEntry& entry) { totals.add(entry); });
  if (totals.is_empty()) {
    throw InputError({path, broken.value_or(1)},
                     broken ? "the JSON is cut short or broken here, before any whole operation; "
                              "export the profile again"
                            : "this msprof file has no whole operation; export the profile again");
  }
  if (broken) {
    notes.warn(
        {path, *broken},
        "the JSON is cut short or broken here; only the whole operations before it are read");
  }
  return std::move(totals).finish(notes);
}

}  // namespace astra
