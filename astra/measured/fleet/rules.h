#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "astra/measured/fleet/criteria.h"
#include "astra/measured/fleet/metric_pattern.h"
#include "system/input/text/text_input.h"

// SuperBench's rule files, in YAML or JSON.

namespace astra {

struct DiagnosisRule {
  enum class Function : std::uint8_t {
    kNone,          ///< Stores its metrics' values.
    kVariance,      ///< Tests (value - baseline) / baseline.
    kValue,         ///< Tests the value.
    kFailureCheck,  ///< The same, and each pattern must match a metric that the node has.
    kMultiRules,    ///< Tests what earlier rules stored.
  };

  std::string name;
  Location where;
  std::string category;
  std::vector<MetricPattern> patterns;
  Function function = Function::kNone;
  std::optional<Criteria> criteria;  ///< Set if there is a function. True means defective.
  bool store = false;                ///< It condemns no node itself.
};

struct SummaryStatistic {
  enum class Kind : std::uint8_t { kMean, kDeviation, kCount, kQuantile };

  std::string name;
  Kind kind;
  double share = 0;  ///< Of a quantile: 0 is the least value and 1 the greatest.
};

struct SummaryRule {
  std::string category;
  std::vector<MetricPattern> patterns;
  std::vector<SummaryStatistic> statistics;
  bool merges_ranks = false;
  std::optional<MetricPattern> merges;  ///< Metrics that differ only in its groups become one.
};

std::vector<DiagnosisRule> read_diagnosis_rules(const TextFile& file);
std::vector<SummaryRule> read_summary_rules(const TextFile& file);

struct MetricSelection {
  std::vector<int> metrics;               ///< Each once, in the order of their names.
  std::vector<std::vector<int>> matches;  ///< By pattern.
};

/// Warns of each pattern that matches nothing.
MetricSelection select_metrics(const std::vector<MetricPattern>& patterns,
                               const std::vector<std::string>& names, Notes& notes);

}  // namespace astra
