#include "astra/measured/logs/msprof_entries.h"

#include <algorithm>
#include <utility>

#include "system/input/json/json_input.h"
#include "system/input/json/json_stream.h"
#include "system/input/text/quantity.h"
#include "system/input/text/text_input.h"

namespace astra {
namespace {

constexpr std::string_view kTimes = "Communication Time Info";
constexpr std::string_view kBandwidths = "Communication Bandwidth Info";
constexpr double kLargestFigure = 1e9;

/// Finds the entries at whatever depth they lie, and builds no tree: a cluster's file is large.
class EntryFinder final : public JsonVisitor {
 public:
  explicit EntryFinder(std::function<void(const MsprofEntry&)> visit) : visit_(std::move(visit)) {}

 private:
  void begin_object() override { keys_.resize(std::max(keys_.size(), ++depth_)); }

  void key(std::string_view name) override {
    keys_[depth_ - 1] = name;
    if (!entry_ && depth_ > 1 && (name == kTimes || name == kBandwidths)) begin_entry();
    if (entry_ && depth_ == entry_depth_ + 1 && keys_[entry_depth_ - 1] == kBandwidths) {
      entry_->transports.push_back({std::string(name)});
    }
  }

  void end_object() override {
    if (entry_ && depth_ == entry_depth_) {
      visit_(*entry_);
      entry_.reset();
    }
    --depth_;
  }

  /// The key above is the operation's, or in a cluster's file the rank's.
  void begin_entry() {
    entry_depth_ = depth_;
    entry_ = MsprofEntry{{keys_.begin(), keys_.begin() + static_cast<std::ptrdiff_t>(depth_) - 1}};
    const std::vector<int> rank = ranks_in(entry_->keys.back(), " ");
    if (rank.size() == 1 && entry_->keys.size() > 1) {
      entry_->rank = rank[0];
      entry_->keys.pop_back();
    }
  }

  double* figure_of(MsprofEntry& entry) const {
    const std::string_view name = keys_[depth_ - 1];
    if (depth_ == entry_depth_ + 1 && keys_[entry_depth_ - 1] == kTimes) {
      if (name == "Elapse Time(ms)") return &entry.elapsed.emplace();
      if (name == "Transit Time(ms)") return &entry.transit;
      if (name == "Wait Time(ms)") return &entry.wait;
      if (name == "Synchronization Time(ms)") return &entry.synchronization;
      if (name == "Idle Time(ms)") return &entry.idle;
    } else if (depth_ == entry_depth_ + 2 && keys_[entry_depth_ - 1] == kBandwidths &&
               !entry.transports.empty()) {
      if (name == "Transit Size(MB)") return &entry.transports.back().megabytes;
      if (name == "Transit Time(ms)") return &entry.transports.back().milliseconds;
      if (name == "Bandwidth(GB/s)") return &entry.transports.back().bandwidth;
    }
    return nullptr;
  }

  void value(std::string_view text) override {
    if (!entry_) return;
    if (double* figure = figure_of(*entry_)) {
      *figure = to_number(text).value_or(NAN);
      // Idle time is a difference of the others, which rounding can take below 0.
      const double least = figure == &entry_->idle ? -kLargestFigure : 0;
      if (!(*figure >= least && *figure <= kLargestFigure)) entry_->is_invalid = true;
    }
  }

  std::function<void(const MsprofEntry&)> visit_;
  std::vector<std::string> keys_;  ///< The first `depth_` lead to the present value.
  std::size_t depth_ = 0;
  std::optional<MsprofEntry> entry_;
  std::size_t entry_depth_ = 0;
};

}  // namespace

double MsprofEntry::megabytes_sent() const {
  double outside = 0;
  double parts = 0;
  double sum = 0;
  for (const Transport& each : transports) {
    (each.name == "RDMA" ? outside : each.name == "SDMA" ? sum : parts) += each.megabytes;
  }
  return outside + std::max(parts, sum);
}

std::vector<int> ranks_in(std::string_view text, std::string_view separators) {
  std::vector<int> numbers;
  while (!(text = trim(text, separators)).empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    const auto number = to_number(word);
    if (!number || *number < 0 || *number > kMostGpus) return {};
    numbers.push_back(static_cast<int>(*number));
    text.remove_prefix(word.size());
  }
  return numbers;
}

bool is_msprof(std::string_view head) {
  return json_body(head).starts_with('{') && (head.find(kTimes) != std::string_view::npos ||
                                              head.find(kBandwidths) != std::string_view::npos);
}

std::optional<int> for_each_msprof_entry(LineStream stream,
                                         std::function<void(const MsprofEntry&)> visit) {
  EntryFinder finder(std::move(visit));
  return visit_json(std::move(stream), finder);
}

}  // namespace astra
