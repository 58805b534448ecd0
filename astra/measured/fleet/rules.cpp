#include "astra/measured/fleet/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "system/input/json/json_tree.h"
#include "system/input/json/yaml_input.h"
#include "system/input/text/quantity.h"

namespace astra {
namespace {

using Function = DiagnosisRule::Function;
using Kind = SummaryStatistic::Kind;

constexpr auto kFunctions =
    std::to_array<Named<Function>>({{"variance", Function::kVariance},
                                    {"value", Function::kValue},
                                    {"multi_rules", Function::kMultiRules},
                                    {"failure_check", Function::kFailureCheck}});

bool is_empty(const JsonValue& value) {
  return value.kind() == JsonValue::Kind::kObject ? value.members().empty()
                                                  : entries_of(value).empty();
}

JsonValue required(const JsonMember& object, std::string_view key, std::string_view example) {
  const auto& [name, value] = object;
  const auto part = find_member(value, key);
  if (part && !is_empty(*part)) return *part;
  value.refuse(fmt::format("{} has no {}; add, say, \"{}: {}\"",
                           name.empty() ? "the file" : in_quotes(name), key, key, example));
}

std::vector<JsonMember> rules_in(const TextFile& file) {
  const JsonValue top = required({"", parse_json_or_yaml(file)}, "superbench", "{rules: ...}");
  const JsonValue rules = required({"superbench", top}, "rules", "{NAME: ...}");
  if (rules.kind() != JsonValue::Kind::kObject) {
    rules.refuse("the rules have no names; write each under a line such as \"rule0:\"");
  }
  return rules.members();
}

MetricPattern pattern_in(const JsonValue& entry) { return {entry.text(), entry.location()}; }

std::vector<MetricPattern> patterns_of(const JsonMember& rule) {
  std::vector<MetricPattern> patterns;
  for (const JsonValue& entry : entries_of(required(rule, "metrics", "nccl-bw/.*_busbw"))) {
    patterns.push_back(pattern_in(entry));
  }
  return patterns;
}

std::string category_of(const JsonMember& rule) {
  return required(rule, "categories", "Network").text();
}

DiagnosisRule diagnosis_rule(const JsonMember& given, const std::vector<StoredRule>& stored) {
  const auto& [name, body] = given;
  if (find_member(body, "statistics")) {
    body.refuse("this rule asks for statistics; give the file to simai summarize");
  }
  body.allow_keys({"function", "criteria", "categories", "metrics", "store"});
  DiagnosisRule rule{name, body.location(), category_of(given)};
  if (const auto store = find_member(body, "store")) rule.store = store->boolean();
  if (!rule.store || body.find("criteria")) {
    rule.function = required(given, "function", "variance").choice(kFunctions);
    const JsonValue criteria = required(given, "criteria", "'lambda x:x<-0.05'");
    rule.criteria = rule.function == Function::kMultiRules
                        ? Criteria::on_rules(criteria.text(), stored, criteria.location())
                        : Criteria::on_number(criteria.text(), criteria.location());
  }
  if (rule.function != Function::kMultiRules) rule.patterns = patterns_of(given);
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

SummaryRule summary_rule(const JsonMember& given) {
  const JsonValue& body = given.second;
  if (find_member(body, "criteria")) {
    body.refuse("this rule has criteria; give the file to simai diagnose");
  }
  body.allow_keys({"statistics", "categories", "metrics", "aggregate"});
  SummaryRule rule{category_of(given), patterns_of(given)};
  for (const JsonValue& entry : entries_of(required(given, "statistics", "mean"))) {
    rule.statistics.push_back(statistic_in(entry));
  }
  const auto aggregate = find_member(body, "aggregate");
  rule.merges_ranks = aggregate && aggregate->json() != "false";
  if (rule.merges_ranks && aggregate->json() != "true") {
    rule.merges = pattern_in(*aggregate);
    if (!rule.merges->has_groups()) {
      aggregate->refuse(
          "aggregate has no group; write true, false, or a pattern with brackets round the part "
          "to merge");
    }
  }
  return rule;
}

}  // namespace

std::vector<DiagnosisRule> read_diagnosis_rules(const TextFile& file) {
  const std::vector<JsonMember> members = rules_in(file);
  std::vector<DiagnosisRule> rules;
  std::vector<StoredRule> stored;
  for (const JsonMember& given : members) {
    const DiagnosisRule& rule = rules.emplace_back(diagnosis_rule(given, stored));
    if (rule.store) stored.push_back({given.first, !rule.criteria});
  }
  return rules;
}

std::vector<SummaryRule> read_summary_rules(const TextFile& file) {
  std::vector<SummaryRule> rules;
  for (const JsonMember& given : rules_in(file)) rules.push_back(summary_rule(given));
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
