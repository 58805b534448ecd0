#include "astra/tools/calibrate/folds.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

namespace astra {
namespace {

constexpr int kFolds = 5;
/// Twenty sizes of a collective then weigh 3, and twenty plans of a model, which differ more, 5.
constexpr double kSizeCorrelation = 0.3;
constexpr double kPlanCorrelation = 0.15;

std::string family_of(const Measurement& row) {
  if (const CollectiveRun* run = row.run.collective()) {
    return std::string(name_of(kCollectives, run->collective));
  }
  const std::string& model = row.labels.model;
  // A version or a size ends the name, so that GPT-OSS-120B is no GPT, and GPT-175B is one.
  const auto is_word = [&](std::size_t from, std::size_t to) {
    return std::ranges::all_of(model.substr(from, to - from),
                               [](unsigned char c) { return std::isalpha(c) != 0; });
  };
  const std::size_t first = model.find_first_of(" -_", 1);
  if (first == std::string::npos || !is_word(0, first)) return model.substr(0, first);
  const std::size_t second = model.find_first_of(" -_", first + 1);
  return model.substr(0, is_word(first + 1, second) ? second : first);
}

std::string series_of(const Measurement& row) {
  const Topology& cluster = row.run.topology;
  if (const CollectiveRun* run = row.run.collective()) {
    return fmt::format("{} {} {} {} {}", row.labels.set, cluster.gpu.name, run->ranks,
                       cluster.shape.nic.count(), family_of(row));
  }
  const TrainingRun& run = *row.run.training();
  return fmt::format("{} {} {} {}", cluster.gpu.name, run.stack_without_release(), run.model.hidden,
                     run.model.ffn);
}

/// Numbers the distinct keys as they first appear.
std::vector<int> numbered(const std::vector<std::string>& keys) {
  std::map<std::string, int> known;
  std::vector<int> numbers;
  for (const std::string& key : keys) {
    numbers.push_back(known.try_emplace(lower_case(key), known.size()).first->second);
  }
  return numbers;
}

}  // namespace

std::vector<std::size_t> Folds::rows_outside(int left_out) const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < fold.size(); ++row) {
    if (fold[row] != left_out) rows.push_back(row);
  }
  return rows;
}

Folds folds_of(const std::vector<Measurement>& rows) {
  if (rows.empty()) return {};
  std::vector<std::string> families;
  std::vector<std::string> series;
  for (const Measurement& row : rows) {
    families.push_back(family_of(row));
    series.push_back(series_of(row));
  }
  std::vector<int> fold = numbered(families);
  if (const int count = std::ranges::max(fold) + 1; count > 1 && rows[0].run.training()) {
    return {"one model family at a time", count, fold, families};
  }
  fold = numbered(series);
  const bool whole_series = std::ranges::max(fold) + 1 >= kFolds;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    fold[row] = (whole_series ? fold[row] : static_cast<int>(row)) % kFolds;
  }
  const int count = std::ranges::max(fold) + 1;
  return {fmt::format("one in {} of the {} at a time", count, whole_series ? "series" : "rows"),
          count, fold, families};
}

std::vector<double> weights_of(const std::vector<Measurement>& rows,
                               const std::vector<std::size_t>& chosen) {
  std::map<std::string, int> sizes;
  for (const std::size_t row : chosen) ++sizes[series_of(rows[row])];
  std::vector<double> weights;
  for (const std::size_t row : chosen) {
    const double correlation =
        rows[row].run.training() != nullptr ? kPlanCorrelation : kSizeCorrelation;
    weights.push_back(1 / (1 + (sizes[series_of(rows[row])] - 1) * correlation));
  }
  return weights;
}

}  // namespace astra
