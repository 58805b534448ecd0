#include "workload/training/plan_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "system/core/limits.h"
#include "workload/schedule/traits.h"
#include "workload/training/layout.h"
#include "workload/training/mixer_rules.h"
#include "workload/training/sharding.h"

namespace astra {
namespace {

bool tensors_divide(const Model& model, const TrainingPlan& plan, const Requirement& need) {
  const std::int64_t replica = std::int64_t{plan.tp} * plan.cp * plan.pp;
  return mixers_divide(model, plan, need) &&
         need(plan.gpus % replica == 0, "TP {} x CP {} x PP {} does not divide the {} GPUs",
              plan.tp, plan.cp, plan.pp, plan.gpus) &&
         need(plan.sequence % plan.cp == 0, "CP {} does not divide the sequence of {} tokens",
              plan.cp, plan.sequence);
}

bool experts_divide(const Model& model, const TrainingPlan& plan, const Requirement& need) {
  if (!model.experts) return need(plan.ep == 1, "EP is {}, but the model has no experts", plan.ep);
  const int stage = plan.gpus / plan.pp;
  return need(model.experts->count % plan.ep == 0, "EP {} does not divide the model's {} experts",
              plan.ep, model.experts->count) &&
         need(stage % (std::int64_t{plan.ep} * plan.expert_tp()) == 0,
              "ETP {} x EP {} does not divide a stage's {} GPUs", plan.expert_tp(), plan.ep, stage);
}

bool pipeline_fills(const Model& model, const TrainingPlan& plan, const Requirement& need) {
  const ScheduleTraits& schedule = traits_of(plan.chosen_schedule());
  const std::int64_t virtual_stages = plan.virtual_stages();
  if (!need(has_own_cuts(plan) || virtual_stages <= plan.slots(model.layers),
            "PP {} x vpp {} is more stages than the model's {} layers", plan.pp,
            virtual_stages / plan.pp, model.layers) ||
      !need(plan.global_batch % (std::int64_t{plan.dp()} * plan.micro_batch) == 0,
            "DP {} x micro-batch {} does not divide the global batch of {}", plan.dp(),
            plan.micro_batch, plan.global_batch)) {
    return false;
  }
  const int batches = plan.micro_batches();
  return need(plan.chunks == 1 || (schedule.interleaves && plan.pp > 1),
              "vpp {} needs a pipeline with the interleaved schedule", plan.chunks) &&
         (schedule.allows == nullptr || schedule.allows({plan.pp, plan.chunks, batches}, need)) &&
         need(virtual_stages * batches <= kMostPipelinePasses,
              "{} micro-batches through {} stages pass the limit of {} passes", batches,
              virtual_stages, kMostPipelinePasses);
}

/// No search mends these, so each reason has its remedy.
bool options_fit(const Model& model, const TrainingPlan& plan, const Requirement& need) {
  const int group = plan.shard_group.value_or(0);
  return (!has_own_cuts(plan) || own_cuts_fit(model, plan, need)) &&
         (!plan.shard_group ||
          (need(group > 0 && plan.cp * plan.dp() % group == 0,
                "a shard group of {} does not divide the {} ranks of CP x DP; change --shard-group",
                group, plan.cp * plan.dp()) &&
           need(shard_group_divides(model, plan, group),
                "shard groups of {} keep {} copies, which do not divide the {} ranks that hold "
                "each expert; raise --shard-group, or lower --ep",
                group, plan.cp * plan.dp() / group, model.experts ? plan.expert_dp() : 1))) &&
         need(plan.optimizer == Optimizer::kAdam || plan.offloaded_optimizer == 0,
              "only Adam runs on the host; drop --offload-optimizer or --optimizer");
}

TrainingPlan without_options(TrainingPlan plan) {
  plan.layout.clear();
  plan.mtp_stage = plan.first_stage_layers = plan.last_stage_layers = plan.shard_group = {};
  if (plan.optimizer != Optimizer::kAdam) plan.offloaded_optimizer = 0;
  return plan;
}

bool degrees_fit(const Model& model, const TrainingPlan& plan, const Requirement& need) {
  return tensors_divide(model, plan, need) && experts_divide(model, plan, need) &&
         pipeline_fills(model, plan, need);
}

bool follows_rules(const Model& model, const TrainingPlan& plan, std::string* reason) {
  const Requirement need{reason};
  return degrees_fit(model, plan, need) && options_fit(model, plan, need);
}

struct PlanFlag {
  std::string_view name;
  int TrainingPlan::*member;
  double weight;  ///< How much a user is taken to mind its doubling.
};

constexpr auto kPlanFlags =
    std::to_array<PlanFlag>({{"tp", &TrainingPlan::tp, 1},
                             {"cp", &TrainingPlan::cp, 1.1},
                             {"pp", &TrainingPlan::pp, 1},
                             {"vpp", &TrainingPlan::chunks, 0.3},
                             {"ep", &TrainingPlan::ep, 1},
                             {"micro-batch", &TrainingPlan::micro_batch, 0.5},
                             {"global-batch", &TrainingPlan::global_batch, 2}});

double distance(const TrainingPlan& a, const TrainingPlan& b) {
  constexpr double kForAnyChange = 0.7;
  double sum = a.schedule == b.schedule ? 0 : 2;
  if (has_own_cuts(a) != has_own_cuts(b)) sum += 3;
  for (const PlanFlag& flag : kPlanFlags) {
    if (a.*flag.member == b.*flag.member) continue;
    const double doublings = std::abs(std::log2(1.0 * (a.*flag.member) / (b.*flag.member)));
    sum += flag.weight * (kForAnyChange + doublings);
  }
  return sum;
}

/// Tries the few ways of making the rest of a plan fit its degrees.
template <class Consider>
void for_each_completion(const Model& model, TrainingPlan plan, const Consider& consider) {
  const TrainingPlan wanted = plan;
  const int stage = plan.gpus / plan.pp;
  const int experts = model.experts ? model.experts->count : 1;
  plan.ep = std::min(plan.ep, experts);
  while (experts % plan.ep != 0 || stage % plan.ep != 0) --plan.ep;
  if (plan.etp && stage / plan.ep % *plan.etp != 0) plan.etp.reset();
  const int most_chunks = plan.pp == 1 ? 1 : std::max(1, plan.slots(model.layers) / plan.pp);
  for (const int chunks : {std::min(wanted.chunks, most_chunks), 1}) {
    plan.chunks = chunks;
    for (const int micro_batch : divisors(wanted.micro_batch)) {
      plan.micro_batch = micro_batch;
      for (const int multiple : {1, plan.pp, 2 * plan.pp}) {
        const std::int64_t unit = std::int64_t{plan.dp()} * micro_batch * multiple;
        const std::int64_t batch = std::max(unit, (wanted.global_batch + unit / 2) / unit * unit);
        plan.global_batch = static_cast<int>(std::min<std::int64_t>(batch, INT32_MAX));
        for (const Schedule schedule : {wanted.schedule, Schedule{nullptr}}) {
          plan.schedule = schedule;
          consider(plan);
        }
      }
    }
  }
}

}  // namespace

std::vector<int> divisors(int number) {
  std::vector<int> all;
  for (int divisor = 1; divisor <= number / divisor; ++divisor) {
    if (number % divisor != 0) continue;
    all.push_back(divisor);
    if (divisor != number / divisor) all.push_back(number / divisor);
  }
  std::sort(all.begin(), all.end());
  return all;
}

bool is_legal(const Model& model, const TrainingPlan& plan) {
  return follows_rules(model, plan, nullptr);
}

std::optional<std::string> plan_fault(const Model& model, const TrainingPlan& plan) {
  std::string reason;
  if (follows_rules(model, plan, &reason)) return std::nullopt;
  return reason;
}

TrainingPlan nearest_legal(const Model& model, const TrainingPlan& plan) {
  if (is_legal(model, plan)) return plan;
  // Plain data parallelism always runs.
  TrainingPlan best = without_options(plan);
  if (is_legal(model, best)) return best;
  best.tp = best.cp = best.pp = best.chunks = best.ep = best.micro_batch = 1;
  best.global_batch = plan.gpus;
  best.etp.reset();
  best.schedule = nullptr;
  const auto consider = [&](const TrainingPlan& other) {
    if (distance(plan, other) >= distance(plan, best)) return;
    if (is_legal(model, other)) {
      best = other;
    } else if (TrainingPlan plain = without_options(other);
               is_legal(model, plain) && distance(plan, plain) < distance(plan, best)) {
      best = std::move(plain);
    }
  };
  TrainingPlan trial = plan;
  for (const int tp : divisors(std::gcd(plan.gpus, model.attention.heads))) {
    for (const int cp : divisors(std::gcd(plan.gpus / tp, plan.sequence))) {
      for (const int pp : divisors(plan.gpus / tp / cp)) {
        if (pp > plan.slots(model.layers)) break;
        trial.tp = tp;
        trial.cp = cp;
        trial.pp = pp;
        for_each_completion(model, trial, consider);
      }
    }
  }
  return best;
}

void check_plan(const Model& model, const TrainingPlan& plan) {
  const std::optional<std::string> fault = plan_fault(model, plan);
  if (!fault) return;
  if (degrees_fit(model, plan, {})) throw InputError(*fault);
  const TrainingPlan nearest = nearest_legal(model, plan);
  std::string changes;
  for (const PlanFlag& flag : kPlanFlags) {
    if (nearest.*flag.member == plan.*flag.member) continue;
    changes += fmt::format(" --{} {}", flag.name, nearest.*flag.member);
  }
  if (nearest.etp != plan.etp) changes += fmt::format(" --etp {}", nearest.expert_tp());
  if (nearest.schedule != plan.schedule) {
    changes += fmt::format(" --schedule {}", name_of(kSchedules, nearest.chosen_schedule()));
  }
  if (has_own_cuts(plan) && !has_own_cuts(nearest)) changes += " and evenly cut stages";
  if (plan.shard_group != nearest.shard_group) changes += " and no --shard-group";
  throw InputError(fmt::format("{}; the nearest plan that can run has{}", *fault, changes));
}

}  // namespace astra
