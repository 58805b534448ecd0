#include "astra/cli/model_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "astra/job/tokens.h"
#include "astra/presets/models.h"
#include "system/input/quantity.h"
#include "workload/compute/operator_times.h"

namespace astra {
namespace {

constexpr int kMostBatch = 1 << 28;
constexpr int kMostDegree = 1 << 16;

constexpr auto kSwitches = std::to_array<Named<bool>>(
    {{"on", true}, {"off", false}, {"true", true}, {"false", false}, {"1", true}, {"0", false}});
constexpr auto kAttentionKernels =
    std::to_array<Named<bool>>({{"fused", true}, {"unfused", false}});

template <class Table, class Value>
void read_choice(const Arguments& arguments, const std::string& name, const Table& table,
                 Value& value) {
  if (const auto text = arguments.text(name)) value = choose(table, *text, "--" + name + " value");
}

void read_overlap(std::string_view list, TrainingPlan& plan) {
  static constexpr auto kKinds = std::to_array<Named<bool TrainingPlan::*>>(
      {{"gradients", &TrainingPlan::overlap_gradients},
       {"parameters", &TrainingPlan::prefetch_parameters},
       {"tp", &TrainingPlan::overlap_tp},
       {"cp", &TrainingPlan::overlap_cp}});
  plan.set_overlap(same_name(list, "all"));
  if (same_name(list, "all") || same_name(list, "none")) return;
  for (const std::string_view name : split_fields(list, SIZE_MAX)) {
    plan.*choose(kKinds, name, "kind of overlap") = true;
  }
}

}  // namespace

OptionGroup model_options() {
  return {
      "Model",
      {{"model,m", "NAME", "a preset, a Hugging Face config.json, or a model file of ours"},
       {"global-batch", "N", "sequences in an iteration"},
       {"seq", "N", "tokens in a sequence (default: the model's usual, up to 8192)"},
       {"stack", "NAME",
        "nemo (the default), megatron-core, megatron-lm, megatron-deepspeed, fsdp, or a file; "
        "it gives the defaults of the options here and under Plan"},
       {"precision", "NAME", "bf16, fp16 or fp8"},
       {"attention", "NAME", "fused or unfused"},
       {"sequence-parallel", "on|off", "with TP"},
       {"overlap", "LIST", "all, none, or some of gradients, parameters, tp and cp"},
       {"cp-exchange", "NAME", "ring (the default) or all-to-all"},
       {"etp", "N", "the experts' tensor degree (default: as much of TP as EP leaves room for)"},
       {"expert-skew", "F", "the busiest expert rank's tokens over the mean (default: 1)"},
       {"embedding-slot", "", "the embedding takes a layer's place in the pipeline"},
       {"loss-slot", "", "so does the loss"},
       {"tokens", "N", "give the days to train on this many, such as 15T or 300e9"}}};
}

OptionGroup plan_options() {
  return {"Plan",
          {{"tp", "N", "tensor parallelism (default: 1, as for the next three)"},
           {"pp", "N", "pipeline stages"},
           {"cp", "N", "context parallelism"},
           {"ep", "N", "expert parallelism"},
           {"micro-batch", "N", "sequences in a pass (default: 1)"},
           {"sharding", "NAME", "none, zero1, zero2, zero3 or fsdp"},
           {"recompute", "LIST",
            "none, selective, full, or some of norm, projections, core-attention, mlp and "
            "activation"},
           {"operator-times", "FILE",
            "measured times in place of the model's: an AIOB profile, or a table by operator"}}};
}

ModelJob read_model_job(const Arguments& arguments, const GpuSpec& gpu, int gpus, Notes& notes) {
  constexpr int kLongestDefaultSequence = 8192;
  ModelJob job{find_model(arguments.required("model", "-m MODEL"), notes),
               platform_for(gpu, arguments.text("stack").value_or(std::string(kDefaultStack)),
                            arguments.text("profile").value_or("nccl"))};
  TrainingPlan& plan = job.plan = job.platform.stack.defaults;
  plan.gpus = arguments.integer("gpus", 1, kMostGpus).value_or(gpus);
  plan.global_batch = static_cast<int>(parse_integer(
      arguments.required("global-batch", "--global-batch N"), 1, kMostBatch, "--global-batch"));
  if (const auto sequence = arguments.integer("seq", 1, kMostBatch)) {
    plan.sequence = *sequence;
  } else {
    if (job.model.context > 0) plan.sequence = std::min(job.model.context, kLongestDefaultSequence);
    notes.assume(fmt::format("a sequence is taken to be {} tokens; --seq sets it", plan.sequence));
  }
  read_choice(arguments, "precision", kPrecisions, plan.precision);
  read_choice(arguments, "attention", kAttentionKernels, plan.fused_attention);
  read_choice(arguments, "sequence-parallel", kSwitches, plan.sequence_parallel);
  read_choice(arguments, "cp-exchange", kContextExchanges, plan.context_exchange);
  if (const auto list = arguments.text("overlap")) read_overlap(*list, plan);
  plan.etp = arguments.integer("etp", 1, kMostGpus);
  plan.expert_skew = arguments.number("expert-skew", 1, 1e6).value_or(1);
  plan.compute_scale = arguments.number("compute-scale", 1e-6, 1e6).value_or(1);
  plan.embedding_slot = arguments.has("embedding-slot");
  plan.loss_slot = arguments.has("loss-slot");
  if (const auto tokens = arguments.text("tokens")) job.tokens = parse_tokens(*tokens, "--tokens");
  if (!job.model.experts && (plan.etp || plan.expert_skew > 1)) {
    throw InputError("--etp and --expert-skew need a model with experts; leave them out");
  }
  return job;
}

void read_plan(const Arguments& arguments, ModelJob& job, Notes& notes) {
  TrainingPlan& plan = job.plan;
  const auto degree = [&](const char* name) {
    return arguments.integer(name, 1, kMostDegree).value_or(1);
  };
  plan.tp = degree("tp");
  plan.pp = degree("pp");
  plan.cp = degree("cp");
  plan.ep = degree("ep");
  plan.chunks = degree("vpp");
  plan.micro_batch = degree("micro-batch");
  if (same_name(arguments.text("schedule").value_or(""), kFormula)) {
    throw InputError(
        "SimAI's formula needs a text workload; write one with `simai gen`, or drop --schedule");
  }
  read_choice(arguments, "schedule", kSchedules, plan.schedule);
  read_choice(arguments, "sharding", kShardings, plan.sharding);
  if (const auto text = arguments.text("recompute")) plan.recompute = parse_recompute(*text);
  if (const auto path = arguments.text("operator-times")) {
    job.measured = read_operator_times(read_text_file(*path), notes, job.model.experts.has_value());
  }
}

}  // namespace astra
