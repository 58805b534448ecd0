#include "astra/job/model_job.h"

#include <fmt/core.h>

#include <algorithm>

#include "workload/training/lowering.h"
#include "workload/training/plan_check.h"

namespace astra {
namespace {

bool is_idle(const LayerResult& layer) {
  return std::ranges::all_of(layer.passes, [](const PassResult& pass) {
    return pass.compute.is_zero() && pass.size.is_zero();
  });
}

void warn_of_memory(const Platform& platform, const Prediction& prediction, Notes& notes) {
  notes.warn(fmt::format(
      "the plan does not fit: stage {} needs {:.1f} GiB, {:.1f} more than the {:.1f} that one {} "
      "can give; raise --tp, --pp or --cp, or try --recompute, --sharding or `simai sweep`",
      &fullest(prediction.memory) - prediction.memory.data(), in_gibibytes(prediction.peak_memory),
      in_gibibytes(prediction.peak_memory - prediction.usable_memory),
      in_gibibytes(prediction.usable_memory), platform.accelerator.name));
}

}  // namespace

Training training_of(const ModelJob& job, const TrainingPlan& plan, const ClusterShape& cluster) {
  return {job.model, plan, job.platform.accelerator, job.platform.stack, cluster, job.measured};
}

std::vector<StageMemory> memory_by_stage(const ModelJob& job, const TrainingPlan& plan,
                                         const ClusterShape& cluster) {
  const Training training = training_of(job, plan, cluster);
  return peak_memory(training, ModelWork(training), Stages(job.model, plan));
}

std::string_view schedule_name(const TrainingPlan& plan) {
  return plan.pp == 1 ? "none" : name_of(kSchedules, plan.chosen_schedule());
}

Prediction predict(const Model& model, const TrainingPlan& plan, const Topology& topology,
                   const Platform& platform, const Settings& settings, Notes& notes,
                   const OperatorTimes& measured) {
  if (plan.gpus > topology.shape.gpus) {
    throw InputError(
        fmt::format("the job needs {} GPUs, and the topology has {}; use a larger topology, or "
                    "lower -g",
                    plan.gpus, topology.shape.gpus));
  }
  check_plan(model, plan);
  const Accelerator& gpu = platform.accelerator;
  const Training training{model, plan, gpu, platform.stack, topology.shape, measured};
  const ModelWork work(training);
  const Stages stages(model, plan);

  Settings with_library = settings;
  with_library.library = &platform.library;
  Result result = simulate(lower(training, work, stages), topology, with_library, notes);
  std::erase_if(result.layers, is_idle);

  const double tokens_per_second = static_cast<double>(plan.tokens()) / in_seconds(result.total);
  const double peak = 1e12 * plan.gpus * (training.fp8() ? gpu.fp8_tflops : gpu.tflops);
  std::vector<StageMemory> memory = peak_memory(training, work, stages);
  const Bytes most = fullest(memory).total();
  return {.outcome = {std::move(result),
                      {plan.gpus, plan.tp, plan.pp, plan.dp(), plan.ep},
                      std::string(schedule_name(plan)),
                      plan.chunks,
                      plan.micro_batches()},
          .peak_memory = most,
          .usable_memory = usable_memory(gpu),
          .memory = std::move(memory),
          .tokens_per_second = tokens_per_second,
          .mfu = tokens_per_second * flops_per_token(model, plan.sequence) / peak};
}

Prediction predict_memory(const ModelJob& job, const ClusterShape& cluster) {
  Prediction prediction{.usable_memory = usable_memory(job.platform.accelerator),
                        .memory = memory_by_stage(job, job.plan, cluster)};
  prediction.peak_memory = fullest(prediction.memory).total();
  return prediction;
}

void note_caveats(const Model& model, const TrainingPlan& plan, const Platform& platform,
                  const Prediction& prediction, Notes& notes) {
  const Accelerator& gpu = platform.accelerator;
  if (!prediction.fits()) warn_of_memory(platform, prediction, notes);
  if (plan.precision == Precision::kFp8 && gpu.fp8_tflops == 0) {
    notes.warn(fmt::format("the {} has no FP8, so the job runs in 16 bits", gpu.name));
  }
  if (model.experts && plan.tp > 1 && !plan.sequence_parallel) {
    notes.assume("expert layers need sequence parallelism with TP, so it is on");
  }
  if (plan.expert_skew > plan.ep) {
    notes.assume(
        fmt::format("no rank can get more than EP times its share, so the skew is {}", plan.ep));
  }
  if (plan.tp > 1 && plan.overlap_tp && !plan.sequence_parallel && !model.experts) {
    notes.assume("without sequence parallelism, TP overlap hides only the backward all-reduces");
  }
  for (const auto& [checked, name] :
       {std::pair{gpu.checked, gpu.name}, {platform.stack.checked, platform.stack.name}}) {
    if (checked) continue;
    notes.assume(fmt::format(
        "no measured training run has checked the constants of {}; `simai calibrate` fits them to "
        "yours",
        name));
  }
}

}  // namespace astra
