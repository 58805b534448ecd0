#include "astra/job/memory_use.h"

#include <fmt/core.h>

#include "astra/job/architecture_notes.h"
#include "astra/job/expert_notes.h"
#include "astra/job/unchecked.h"
#include "workload/training/sharding.h"

namespace astra {
namespace {

void warn_of_memory(const Accelerator& gpu, const MemoryUse& memory, bool could_quantise_gates,
                    Notes& notes) {
  notes.warn(fmt::format(
      "the plan does not fit: stage {} needs {:.1f} GiB, {:.1f} more than the {:.1f} that one {} "
      "can give; raise --tp, --pp or --cp, or try {}--recompute, --sharding or `simai sweep`",
      &fullest(memory.stages) - memory.stages.data(), in_gibibytes(memory.peak),
      in_gibibytes(memory.peak - memory.usable), in_gibibytes(memory.usable), gpu.name,
      could_quantise_gates ? "--fp8-expert-gates on, " : ""));
}

void note_state_options(const TrainingPlan& plan, const Stack& stack, Notes& notes) {
  if (plan.overlap_ep && !plan.pairs_passes()) {
    notes.warn(
        "EP overlap has no effect here: it needs --ep above 1, two micro-batches or more, no full "
        "recomputation, and 1F1B with --vpp above 1 or without a pipeline");
  }
  if (plan.shard_group && plan.sharding == Sharding::kNone) {
    notes.warn("--shard-group has no effect with --sharding none");
  }
  if (stays_unsharded(plan, stack)) {
    notes.assume(
        "in a pipeline, PyTorch's FSDP keeps whole weights and gradients until the last pass");
  }
  if (plan.optimizer != Optimizer::kAdam || plan.offloaded_optimizer > 0) {
    notes.assume("no measured run has checked the time of Muon or of an offloaded optimizer");
  }
  if (plan.offloaded_optimizer > 0 || plan.offloaded_layers > 0) {
    notes.assume("the host is taken to have room for all that is offloaded");
  }
}

}  // namespace

MemoryUse memory_use(std::vector<StageMemory> stages, const Accelerator& gpu) {
  const Bytes peak = fullest(stages).total();
  return {peak, usable_memory(gpu), std::move(stages)};
}

MemoryUse memory_use(const ModelJob& job, const ClusterShape& cluster) {
  return memory_use(memory_by_stage(job, job.plan, cluster), job.platform.accelerator);
}

void note_plan_caveats(const Model& model, const TrainingPlan& plan, const Platform& platform,
                       const MemoryUse& memory, Notes& notes) {
  const Accelerator& gpu = platform.accelerator;
  const bool quantised_experts = model.experts && format_of(plan.precision).is_quantised();
  if (!memory.fits())
    warn_of_memory(gpu, memory, quantised_experts && !plan.fp8_expert_gates, notes);
  note_unchecked(plan, platform, notes);
  note_architecture(model, plan, notes);
  note_state_options(plan, platform.stack, notes);
  if (model.experts && plan.tp > 1 && !plan.sequence_parallel) {
    notes.assume("expert layers need sequence parallelism with TP, so it is on");
  }
  note_expert_caveats(model, plan, notes);
  if (plan.tp > 1 && plan.overlap_tp && !plan.sequence_parallel && !model.experts) {
    notes.assume("without sequence parallelism, TP overlap hides only the backward all-reduces");
  }
}

}  // namespace astra
