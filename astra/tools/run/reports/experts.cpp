#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "astra/tools/run/reports/sections.h"
#include "workload/training/experts/dispatcher.h"
#include "workload/training/experts/routing.h"

namespace astra {

Json experts_json(const ModelJob& job, const ClusterShape& cluster) {
  const TrainingPlan& plan = job.plan;
  const Experts& experts = job.model.experts.value();
  const ExpertLoads loads = expert_loads(experts, plan);
  return {{"dispatcher", traits_of(plan.dispatcher).name},
          {"dispatch_sms", dispatch_sms(training_of(job, plan, cluster))},
          {"fp8_dispatch", dispatches_fp8(plan)},
          {"fp8_gates", plan.fp8_expert_gates},
          {"fused", plan.fused_experts},
          {"groups", experts.groups},
          {"top_groups", experts.top_groups},
          {"routing", routing_text(plan)},
          {"busiest_rank", loads.busiest()},
          {"computed_tokens", loads.mean}};
}

std::string experts_line(const ModelJob& job, const ClusterShape& cluster) {
  const TrainingPlan& plan = job.plan;
  const Experts& experts = job.model.experts.value();
  const ExpertLoads loads = expert_loads(experts, plan);
  std::string text = fmt::format("dispatched by {}", traits_of(plan.dispatcher).name);
  if (const int sms = dispatch_sms(training_of(job, plan, cluster)); sms > 0) {
    text += fmt::format(" on {} SMs{}", sms, dispatches_fp8(plan) ? " in FP8" : "");
    if (experts.top_groups < experts.groups) {
      text += fmt::format(", to {} of {} groups", experts.top_groups, experts.groups);
    }
  }
  text += "; routing " + routing_text(plan);
  if (!loads.fixed && loads.mean < 1) {
    text += fmt::format(", which loses {:.1f}% of tokens", 100 * (1 - loads.mean));
  }
  if (loads.ranks.empty()) return text;
  return text + fmt::format("; the busiest rank has {:.2f} times the mean", loads.busiest());
}

}  // namespace astra
