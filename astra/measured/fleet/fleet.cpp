#include "astra/measured/fleet/fleet.h"

#include <utility>

#include "system/core/statistics.h"

namespace astra {

std::vector<double> Fleet::figures_of(int metric) const {
  std::vector<double> figures;
  for (const std::vector<double>& row : values) {
    if (is_figure(row[metric])) figures.push_back(row[metric]);
  }
  return figures;
}

double Baseline::of(std::string_view metric) const {
  for (const std::string_view name :
       {metric, without_rank(metric), metric.substr(0, metric.find('/'))}) {
    if (const auto found = values.find(name); found != values.end()) return found->second;
  }
  return kNoFigure;
}

Baseline median_baseline(const Fleet& fleet) {
  Baseline baseline;
  for (std::size_t metric = 0; metric < fleet.metrics.size(); ++metric) {
    std::vector<double> figures = fleet.figures_of(static_cast<int>(metric));
    baseline.values[fleet.metrics[metric]] =
        figures.empty() ? kNoFigure : quantile<QuantileMethod::kLinear>(std::move(figures), 0.5);
  }
  return baseline;
}

std::string_view without_rank(std::string_view metric) {
  const std::size_t last = metric.find_last_of(":/");
  return last != std::string_view::npos && metric[last] == ':' ? metric.substr(0, last) : metric;
}

}  // namespace astra
