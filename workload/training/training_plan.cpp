#include "workload/training/training_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "system/input/text/text_input.h"
#include "workload/schedule/traits.h"

namespace astra {
namespace {

constexpr auto kPolicies = std::to_array<Named<Recompute>>({{"none", Recompute::none()},
                                                            {"selective", Recompute::selective()},
                                                            {"full", Recompute::full()}});

constexpr auto kModules = std::to_array<Named<Module>>({{"norm", Module::kNorm},
                                                        {"projections", Module::kProjections},
                                                        {"core-attention", Module::kCoreAttention},
                                                        {"mlp", Module::kMlp},
                                                        {"activation", Module::kActivation}});

}  // namespace

Recompute parse_recompute(std::string_view text, const Location& where) {
  if (const auto policy = find_named(kPolicies, trim(text))) return *policy;
  Recompute recompute;
  while (true) {
    const std::size_t end = text.find_first_of(",+");
    const std::string_view name = trim(text.substr(0, end));
    const auto module = find_named(kModules, name);
    if (!module) {
      std::vector<std::string_view> known = names_in(kPolicies);
      for (const auto& entry : kModules) known.push_back(entry.name);
      unknown_name("recompute policy or module", name, known, where);
    }
    recompute = recompute.with(*module);
    if (end == std::string_view::npos) return recompute;
    text.remove_prefix(end + 1);
  }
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

int TrainingPlan::expert_tp() const {
  return etp.value_or(std::gcd(tp, std::max(1, gpus / pp / ep)));
}

Schedule TrainingPlan::chosen_schedule() const {
  return schedule != nullptr ? schedule : default_schedule(chunks);
}

}  // namespace astra
