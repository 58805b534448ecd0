#include "workload/training/recompute.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "system/input/text/names.h"
#include "system/input/text/text_input.h"

namespace astra {
namespace {

constexpr auto kPolicies = std::to_array<Named<Recompute>>({{"none", Recompute::none()},
                                                            {"selective", Recompute::selective()},
                                                            {"full", Recompute::full()}});

constexpr auto kModules =
    std::to_array<Named<Module>>({{"norm", Module::kNorm},
                                  {"projections", Module::kProjections},
                                  {"core-attention", Module::kCoreAttention},
                                  {"mlp", Module::kMlp},
                                  {"activation", Module::kActivation},
                                  {"latent-up", Module::kLatentUp},
                                  {"dense-mlp", Module::kDenseMlp},
                                  {"experts", Module::kExperts},
                                  {"shared-experts", Module::kSharedExperts},
                                  {"expert-activation", Module::kExpertActivation},
                                  {"per-op", Module::kPerOperator}});

constexpr auto kMegatronModules =
    std::to_array<Named<Module>>({{"core_attn", Module::kCoreAttention},
                                  {"layernorm", Module::kNorm},
                                  {"mla_up_proj", Module::kLatentUp},
                                  {"mlp", Module::kDenseMlp},
                                  {"moe", Module::kExperts},
                                  {"moe_act", Module::kExpertActivation},
                                  {"shared_experts", Module::kSharedExperts}});

Recompute modules_named(std::string_view list, bool megatron_first, const Location& where) {
  Recompute recompute;
  const std::vector<std::string_view> names = split_names(list);
  if (names.empty()) throw InputError(where, "no module to recompute is named; give one, or none");
  for (const std::string_view name : names) {
    const auto ours = find_named(kModules, name);
    const auto theirs = find_named(kMegatronModules, name);
    const auto module = theirs && (megatron_first || !ours) ? theirs : ours;
    if (!module) {
      std::vector<std::string_view> known = names_in(kPolicies);
      for (const auto& entry : kModules) known.push_back(entry.name);
      for (const auto& entry : kMegatronModules) {
        if (!find_named(kModules, entry.name)) known.push_back(entry.name);
      }
      unknown_name("recompute policy or module", name, known, where);
    }
    recompute = recompute.with(*module);
  }
  return recompute;
}

}  // namespace

bool Recompute::covers(Module module) const {
  using enum Module;
  if (has(module)) return true;
  switch (module) {
    case kNorm: return has(kPerOperator);
    case kActivation: return has(kMlp) || has(kPerOperator);
    case kLatentUp: return has(kProjections);
    case kDenseMlp:
    case kExperts: return has(kMlp);
    case kSharedExperts: return covers(kExperts);
    case kExpertActivation: return covers(kExperts) || covers(kActivation);
    default: return false;
  }
}

Recompute parse_recompute(std::string_view text, const Location& where) {
  if (const auto policy = find_named(kPolicies, trim(text))) return *policy;
  const auto is_foreign = [](std::string_view name) { return !find_named(kModules, name); };
  return modules_named(text, std::ranges::any_of(split_names(text), is_foreign), where);
}

Recompute parse_megatron_modules(std::string_view text, const Location& where) {
  return modules_named(text, true, where);
}

std::string recompute_text(Recompute recompute) {
  for (const auto& [name, policy] : kPolicies) {
    if (policy == recompute) return std::string(name);
  }
  std::vector<std::string_view> names;
  for (const auto& [name, module] : kModules) {
    if (recompute.has(module)) names.push_back(name);
  }
  return fmt::format("{}", fmt::join(names, "+"));
}

std::string megatron_modules(Recompute recompute, bool has_experts, bool is_latent) {
  using enum Module;
  std::string names;
  for (const auto& [name, module] : kMegatronModules) {
    const bool within_experts = module == kExpertActivation || module == kSharedExperts;
    if ((within_experts || module == kExperts) && !has_experts) continue;
    if ((within_experts && recompute.covers(kExperts)) || (module == kLatentUp && !is_latent)) {
      continue;
    }
    if (recompute.covers(module)) names += fmt::format(" {}", name);
  }
  return names;
}

}  // namespace astra
