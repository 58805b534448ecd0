#include "astra/measured/fleet/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "system/input/input_tree.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

using Function = DiagnosisRule::Function;
using Kind = SummaryStatistic::Kind;

constexpr auto kFunctions =
    std::to_array<Named<Function>>({{"variance", Function::kVariance},
                                    {"value", Function::kValue},
                                    {"multi_rules", Function::kMultiRules},
                                    {"failure_check", Function::kFailureCheck}});

const InputTree& required(const InputTree& object, std::string_view key, std::string_view example) {
  const InputTree* part = object.find(key);
  if (part == nullptr || (part->kind != InputTree::Kind::kValue && part->parts.empty())) {
    object.source.refuse(fmt::format("{} has no {}; add, say, \"{}: {}\"",
                                     object.key.empty() ? "the file" : in_quotes(object.key), key,
                                     key, example));
  }
  return *part;
}

std::vector<InputTree> rules_in(const TextFile& file) {
  const InputTree root = read_input_tree(file);
  const InputTree& rules =
      required(required(root, "superbench", "{rules: ...}"), "rules", "{NAME: ...}");
  if (rules.kind != InputTree::Kind::kObject) {
    rules.source.refuse("the rules have no names; write each under a line such as \"rule0:\"");
  }
  return rules.parts;
}

MetricPattern pattern_in(const InputTree& entry) {
  return {entry.source.text(), entry.source.location()};
}

std::vector<MetricPattern> patterns_of(const InputTree& rule) {
  std::vector<MetricPattern> patterns;
  for (const InputTree& entry : required(rule, "metrics", "nccl-bw/.*_busbw").entries()) {
    patterns.push_back(pattern_in(entry));
  }
  return patterns;
}

std::string category_of(const InputTree& rule) {
  return required(rule, "categories", "Network").source.text();
}

DiagnosisRule diagnosis_rule(const InputTree& tree, const std::vector<StoredRule>& stored) {
  if (tree.find("statistics") != nullptr) {
    tree.source.refuse("this rule asks for statistics; give the file to simai summarize");
  }
  tree.source.allow_keys({"function", "criteria", "categories", "metrics", "store"});
  DiagnosisRule rule{tree.key, tree.source.location(), category_of(tree)};
  if (const InputTree* store = tree.find("store")) rule.store = store->source.boolean();
  if (!rule.store || tree.find("criteria") != nullptr) {
    rule.function = required(tree, "function", "variance").source.choice(kFunctions);
    const JsonValue& criteria = required(tree, "criteria", "'lambda x:x<-0.05'").source;
    rule.criteria = rule.function == Function::kMultiRules
                        ? Criteria::on_rules(criteria.text(), stored, criteria.location())
                        : Criteria::on_number(criteria.text(), criteria.location());
  }
  if (rule.function != Function::kMultiRules) rule.patterns = patterns_of(tree);
  return rule;
}

SummaryStatistic statistic_in(const JsonValue& value) {
  const std::string name = lower_case(value.text());
  if (name == "mean") return {name, Kind::kMean};
  if (name == "std") return {name, Kind::kDeviation};
  if (name == "count") return {name, Kind::kCount};
  if (name == "min") return {name, Kind::kQuantile, 0};
  if (name == "max") return {name, Kind::kQuantile, 1};
  const double percent = name.starts_with('p') ? to_number(name.substr(1)).value_or(-1) : -1;
  if (percent < 0 || percent > 100) {
    value.refuse(fmt::format("{} is no statistic; write mean, min, max, std, count, or p0 to p100",
                             in_quotes(name)));
  }
  return {name, Kind::kQuantile, percent / 100};
}

SummaryRule summary_rule(const InputTree& tree) {
  if (tree.find("criteria") != nullptr) {
    tree.source.refuse("this rule has criteria; give the file to simai diagnose");
  }
  tree.source.allow_keys({"statistics", "categories", "metrics", "aggregate"});
  SummaryRule rule{category_of(tree), patterns_of(tree)};
  for (const InputTree& entry : required(tree, "statistics", "mean").entries()) {
    rule.statistics.push_back(statistic_in(entry.source));
  }
  const InputTree* aggregate = tree.find("aggregate");
  rule.merges_ranks = aggregate != nullptr && aggregate->json != "false";
  if (rule.merges_ranks && aggregate->json != "true") {
    rule.merges = pattern_in(*aggregate);
    if (!rule.merges->has_groups()) {
      aggregate->source.refuse(
          "aggregate has no group; write true, false, or a pattern with brackets round the part "
          "to merge");
    }
  }
  return rule;
}

}  // namespace

std::vector<DiagnosisRule> read_diagnosis_rules(const TextFile& file) {
  const std::vector<InputTree> trees = rules_in(file);
  std::vector<DiagnosisRule> rules;
  std::vector<StoredRule> stored;
  for (const InputTree& tree : trees) {
    const DiagnosisRule& rule = rules.emplace_back(diagnosis_rule(tree, stored));
    if (rule.store) stored.push_back({tree.key, !rule.criteria});
  }
  return rules;
}

std::vector<SummaryRule> read_summary_rules(const TextFile& file) {
  std::vector<SummaryRule> rules;
  for (const InputTree& tree : rules_in(file)) rules.push_back(summary_rule(tree));
  return rules;
}

MetricSelection select_metrics(const std::vector<MetricPattern>& patterns,
                               const std::vector<std::string>& names, Notes& notes) {
  MetricSelection selection;
  std::vector<bool> taken(names.size());
  for (const MetricPattern& pattern : patterns) {
    const std::vector<int>& matches = selection.matches.emplace_back(pattern.select(names));
    if (matches.empty()) {
      notes.warn(pattern.where(),
                 fmt::format("{} matches no metric of the results", in_quotes(pattern.text())));
    }
    for (const int metric : matches) {
      if (!taken[metric]) selection.metrics.push_back(metric);
      taken[metric] = true;
    }
  }
  std::ranges::sort(selection.metrics, [&](int a, int b) { return names[a] < names[b]; });
  return selection;
}

}  // namespace astra
