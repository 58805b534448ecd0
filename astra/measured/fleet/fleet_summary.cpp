#include "astra/measured/fleet/fleet_summary.h"

#include <fmt/core.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "system/core/statistics.h"

namespace astra {
namespace {

constexpr std::size_t kMostCorrelated = 1000;

/// Summed about the first value, so that equal values have exactly that mean.
double mean_of(const std::vector<double>& values) {
  if (values.empty()) return kNoFigure;
  double excess = 0;
  for (const double value : values) excess += value - values[0];
  return values[0] + excess / static_cast<double>(values.size());
}

/// Of a sample: the squares are divided by n - 1.
double deviation_of(const std::vector<double>& values) {
  if (values.size() < 2) return kNoFigure;
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double value_of(const SummaryStatistic& statistic, const std::vector<double>& sorted) {
  using Kind = SummaryStatistic::Kind;
  if (statistic.kind == Kind::kMean) return mean_of(sorted);
  if (statistic.kind == Kind::kDeviation) return deviation_of(sorted);
  if (statistic.kind == Kind::kCount) return static_cast<double>(sorted.size());
  return sorted.empty() ? kNoFigure : quantile<QuantileMethod::kLinear>(sorted, statistic.share);
}

/// The metrics of each series, under its name.
std::map<std::string, std::vector<int>> series_of(const SummaryRule& rule, const Fleet& fleet,
                                                  Notes& notes) {
  std::map<std::string, std::vector<int>> series;
  for (const int metric : select_metrics(rule.patterns, fleet.metrics, notes).metrics) {
    const std::string& name = fleet.metrics[metric];
    const std::string plain(rule.merges_ranks ? without_rank(name) : std::string_view(name));
    series[rule.merges ? rule.merges->starred(name).value_or(plain) : plain].push_back(metric);
  }
  return series;
}

void add_outliers(const Fleet& fleet, const std::vector<int>& metrics,
                  const std::vector<double>& sorted, std::vector<FleetSummary::Outlier>& outliers) {
  if (sorted.empty()) return;
  const double low = quantile<QuantileMethod::kLinear>(sorted, 0.25);
  const double high = quantile<QuantileMethod::kLinear>(sorted, 0.75);
  const double range = high - low;
  for (int node = 0; node < static_cast<int>(fleet.nodes.size()); ++node) {
    for (const int metric : metrics) {
      const double value = fleet.values[node][metric];
      const double distance = std::max(low - value, value - high);
      if (distance > 1.5 * range) {
        outliers.push_back(
            {node, metric, value, low - 1.5 * range, high + 1.5 * range, distance > 3 * range});
      }
    }
  }
}

/// Each node's mean of `metrics`, moved and scaled to lie between -1 and 1 so that sums of
/// products keep their digits. Empty if the nodes do not differ.
std::vector<double> spread_of(const Fleet& fleet, const std::vector<int>& metrics) {
  std::vector<double> means;
  std::vector<double> known;
  std::vector<double> own;
  for (const std::vector<double>& row : fleet.values) {
    own.clear();
    for (const int metric : metrics) {
      if (is_figure(row[metric])) own.push_back(row[metric]);
    }
    means.push_back(mean_of(own));
    if (!own.empty()) known.push_back(means.back());
  }
  const double width = known.empty() ? 0 : std::ranges::max(known) - std::ranges::min(known);
  if (width == 0) return {};
  const double centre = mean_of(known);
  for (double& mean : means) mean = (mean - centre) / width;
  return means;
}

/// r = (Σxy - Σx Σy / n) / sqrt((Σx² - (Σx)² / n) (Σy² - (Σy)² / n)), where each sum is over the
/// n rows that have both columns: a product with the matrix of which entries are present.
std::vector<std::vector<double>> correlation_of(const std::vector<std::vector<double>>& columns) {
  if (columns.empty()) return {};
  const auto count = static_cast<Eigen::Index>(columns.size());
  const auto rows = static_cast<Eigen::Index>(columns[0].size());
  Eigen::MatrixXd values(rows, count);
  Eigen::MatrixXd present(rows, count);
  for (Eigen::Index j = 0; j < count; ++j) {
    for (Eigen::Index i = 0; i < rows; ++i) {
      present(i, j) = is_figure(columns[j][i]) ? 1 : 0;
      values(i, j) = is_figure(columns[j][i]) ? columns[j][i] : 0;
    }
  }
  const auto sums_of = [](const Eigen::MatrixXd& a, const Eigen::MatrixXd& b) -> Eigen::MatrixXd {
    return a.transpose() * b;
  };
  const Eigen::MatrixXd shared = sums_of(present, present);
  const Eigen::MatrixXd sums = sums_of(values, present);
  const Eigen::MatrixXd squares = sums_of(values.cwiseAbs2(), present);
  const Eigen::MatrixXd products = sums_of(values, values);
  const auto scatter = [&](Eigen::Index i, Eigen::Index j) {
    constexpr double kRounding = 1e-12;
    const double about_mean = squares(i, j) - sums(i, j) * sums(i, j) / shared(i, j);
    return about_mean > kRounding * squares(i, j) ? about_mean : kNoFigure;
  };
  std::vector<std::vector<double>> matrix(count);
  for (Eigen::Index i = 0; i < count; ++i) {
    for (Eigen::Index j = 0; j < count; ++j) {
      const double together = products(i, j) - sums(i, j) * sums(j, i) / shared(i, j);
      matrix[i].push_back(std::clamp(together / std::sqrt(scatter(i, j) * scatter(j, i)), -1., 1.));
    }
  }
  return matrix;
}

}  // namespace

FleetSummary summarize_fleet(const Fleet& fleet, const std::vector<SummaryRule>& rules,
                             Notes& notes) {
  FleetSummary summary;
  std::set<std::vector<int>> seen;
  std::vector<std::vector<double>> spreads;
  for (const SummaryRule& rule : rules) {
    for (const auto& [name, metrics] : series_of(rule, fleet, notes)) {
      std::vector<double> sorted;
      for (const int metric : metrics) {
        const std::vector<double> figures = fleet.figures_of(metric);
        sorted.insert(sorted.end(), figures.begin(), figures.end());
      }
      std::ranges::sort(sorted);
      for (const SummaryStatistic& statistic : rule.statistics) {
        summary.statistics.push_back(
            {rule.category, name, statistic.name, value_of(statistic, sorted)});
      }
      if (!seen.insert(metrics).second) continue;
      add_outliers(fleet, metrics, sorted, summary.outliers);
      std::vector<double> spread = spread_of(fleet, metrics);
      if (spread.empty()) continue;
      if (spreads.size() == kMostCorrelated) {
        notes.warn(
            fmt::format("the correlation matrix holds only the first {} metrics; "
                        "aggregate them, or narrow the rules",
                        kMostCorrelated));
        continue;
      }
      spreads.push_back(std::move(spread));
      summary.correlated.push_back(name);
    }
  }
  summary.correlation = correlation_of(spreads);
  return summary;
}

}  // namespace astra
