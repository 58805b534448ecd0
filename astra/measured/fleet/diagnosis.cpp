#include "astra/measured/fleet/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace astra {
namespace {

using Function = DiagnosisRule::Function;

constexpr const char* kMissingCategory = "FailedTest";

struct Check {
  int metric;
  double baseline;  ///< Of a variance rule.
  bool is_common;   ///< At least half the fleet has the metric.
  std::size_t column = 0;
};

/// A rule, with its patterns matched once for the whole fleet.
struct BoundRule {
  const DiagnosisRule& rule;
  std::vector<std::vector<int>> matches;
  std::vector<Check> checks;
};

BoundRule bind_rule(const DiagnosisRule& rule, const Fleet& fleet, const Baseline& baseline,
                    Notes& notes) {
  MetricSelection selection = select_metrics(rule.patterns, fleet.metrics, notes);
  BoundRule bound{rule, std::move(selection.matches)};
  std::vector<int> unjudged;
  for (const int metric : selection.metrics) {
    const std::size_t nodes = fleet.figures_of(metric).size();
    const double expected = baseline.of(fleet.metrics[metric]);
    if (rule.function == Function::kVariance && nodes > 0 && !is_figure(1 / expected)) {
      if (!baseline.file.empty()) {
        throw InputError(
            rule.where,
            fmt::format("{} has {} for {}; add one, or narrow the rule's metrics", baseline.file,
                        expected == 0 ? "0, no baseline," : "no baseline",
                        in_quotes(fleet.metrics[metric])));
      }
      unjudged.push_back(metric);
    }
    bound.checks.push_back({metric, expected, 2 * nodes >= fleet.nodes.size()});
  }
  if (!unjudged.empty()) {
    notes.warn(rule.where, fmt::format("{} metrics, such as {}, have a baseline of 0 and so no "
                                       "variance; judge them with a value rule",
                                       unjudged.size(), in_quotes(fleet.metrics[unjudged[0]])));
  }
  return bound;
}

/// Also tells each check its column. Of two rules on one metric, the later gives the figure.
std::vector<Diagnosis::Column> columns_of(std::vector<BoundRule>& rules, const Fleet& fleet) {
  std::map<std::string_view, std::size_t> places;
  for (const BoundRule& bound : rules) {
    for (const Check& check : bound.checks) places[fleet.metrics[check.metric]];
  }
  std::vector<Diagnosis::Column> columns;
  for (auto& entry : places) {
    entry.second = columns.size();
    columns.emplace_back();
  }
  for (BoundRule& bound : rules) {
    for (Check& check : bound.checks) {
      check.column = places[fleet.metrics[check.metric]];
      columns[check.column].metric = check.metric;
      if (bound.rule.criteria) {
        columns[check.column].is_variance = bound.rule.function == Function::kVariance;
      }
    }
  }
  return columns;
}

/// Takes one node through the rules, in order.
class NodeCheck {
 public:
  NodeCheck(const Fleet& fleet, int node, const std::vector<Diagnosis::Column>& columns)
      : metrics_(fleet.metrics), values_(fleet.values[node]), record_{.node = node} {
    for (const auto& column : columns) record_.figures.push_back(values_[column.metric]);
  }

  /// Returns false if the criteria had no answer for something.
  bool apply(const BoundRule& bound) {
    const DiagnosisRule& rule = bound.rule;
    answered_ = true;
    StoredRule outcome{rule.name, !rule.criteria};
    if (!rule.criteria) {
      for (const Check& check : bound.checks) {
        const double value = values_[check.metric];
        if (is_figure(value)) outcome.values.emplace_back(metrics_[check.metric], value);
      }
    } else if (rule.function != Function::kMultiRules) {
      outcome.violations = failed_runs(bound) + failed_checks(bound, *rule.criteria);
    } else if (breaks(*rule.criteria, {.stored = stored_})) {
      outcome.violations = 1;
      record_.reasons.insert(rule.name + ':' + rule.criteria->text());
      record_.categories.insert(rule.category);
    }
    if (rule.store) {
      stored_.push_back(std::move(outcome));
    } else if (outcome.violations > 0) {
      is_defective_ = true;
    }
    return answered_;
  }

  std::optional<DefectiveNode> verdict() && {
    return is_defective_ ? std::optional(std::move(record_)) : std::nullopt;
  }

 private:
  bool breaks(const Criteria& criteria, const Criteria::Argument& argument) {
    const std::optional<bool> answer = criteria.holds(argument);
    if (!answer) answered_ = false;
    return answer.value_or(false);
  }

  int failed_runs(const BoundRule& bound) {
    if (bound.rule.function != Function::kFailureCheck) return 0;
    int failed = 0;
    for (std::size_t i = 0; i < bound.matches.size(); ++i) {
      const std::vector<int>& matches = bound.matches[i];
      if (std::ranges::any_of(matches, [&](int metric) { return is_figure(values_[metric]); })) {
        continue;
      }
      ++failed;
      if (!matches.empty()) continue;
      record_.reasons.insert(bound.rule.patterns[i].text() + "_miss");
      record_.categories.insert(bound.rule.category);
    }
    return failed;
  }

  int failed_checks(const BoundRule& bound, const Criteria& criteria) {
    const DiagnosisRule& rule = bound.rule;
    const bool is_variance = rule.function == Function::kVariance;
    int failed = 0;
    for (const Check& check : bound.checks) {
      const std::string& metric = metrics_[check.metric];
      const double value = values_[check.metric];
      if (!is_figure(value)) {
        record_.reasons.insert(metric + "_miss");
        record_.categories.insert(kMissingCategory);
        if (check.is_common && !rule.store) is_defective_ = true;
        continue;
      }
      const double figure = is_variance ? (value - check.baseline) / check.baseline : value;
      record_.figures[check.column] = figure;
      if (!is_figure(100 * figure) || !breaks(criteria, {figure})) continue;
      ++failed;
      record_.reasons.insert(
          is_variance ? fmt::format("{}(B/L: {:.4f} VAL: {:.4f} VAR: {:.2f}% Rule:{})", metric,
                                    check.baseline, value, 100 * figure, criteria.text())
                      : fmt::format("{}(VAL: {:.4f} Rule:{})", metric, value, criteria.text()));
      if (!rule.store) record_.categories.insert(rule.category);
    }
    return failed;
  }

  const std::vector<std::string>& metrics_;
  const std::vector<double>& values_;
  DefectiveNode record_;
  std::vector<StoredRule> stored_;
  bool is_defective_ = false;
  bool answered_ = true;
};

}  // namespace

Diagnosis diagnose(const Fleet& fleet, const std::vector<DiagnosisRule>& rules,
                   const Baseline& baseline, Notes& notes) {
  std::vector<BoundRule> bound;
  bound.reserve(rules.size());
  for (const DiagnosisRule& rule : rules) bound.push_back(bind_rule(rule, fleet, baseline, notes));
  Diagnosis diagnosis{columns_of(bound, fleet)};
  std::vector<std::vector<int>> unanswered(rules.size());
  for (int node = 0; node < static_cast<int>(fleet.nodes.size()); ++node) {
    NodeCheck check(fleet, node, diagnosis.columns);
    for (std::size_t i = 0; i < bound.size(); ++i) {
      if (!check.apply(bound[i])) unanswered[i].push_back(node);
    }
    if (auto record = std::move(check).verdict()) {
      diagnosis.defective.push_back(std::move(*record));
    }
  }
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (unanswered[i].empty()) continue;
    notes.warn(
        rules[i].where,
        fmt::format("{} has no answer on {} of the nodes, such as {}: a value is missing, or "
                    "it divides by 0",
                    in_quotes(rules[i].name), unanswered[i].size(),
                    in_quotes(fleet.nodes[unanswered[i][0]])));
  }
  return diagnosis;
}

std::vector<std::string> variance_metrics(const Fleet& fleet,
                                          const std::vector<DiagnosisRule>& rules, Notes& notes) {
  std::set<std::string> names;
  for (const DiagnosisRule& rule : rules) {
    if (rule.function != Function::kVariance) continue;
    for (const int metric : select_metrics(rule.patterns, fleet.metrics, notes).metrics) {
      names.insert(fleet.metrics[metric]);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace astra
