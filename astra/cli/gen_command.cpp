#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <ostream>

#include "astra/cli/commands.h"
#include "astra/cli/model_options.h"
#include "astra/cli/network_options.h"
#include "astra/cli/output_folder.h"
#include "astra/presets/presets.h"
#include "astra/report/text/text_output.h"
#include "workload/text/text_export.h"
#include "workload/training/plan_check.h"

namespace astra {
namespace {

constexpr std::string_view kGenUsage =
    R"(Writes workload.txt, a SimAI text workload, for a model and a plan.

Usage: simai gen -m MODEL -n TOPOLOGY --global-batch N [--tp N --pp N ...]
       simai gen -m MODEL --gpu NAME -g N --global-batch N [--tp N --pp N ...]
)";

struct Hardware {
  GpuSpec gpu;
  ClusterShape shape;
};

Hardware read_hardware(const Arguments& arguments, Notes& notes) {
  if (arguments.has("topology") == arguments.has("gpu")) {
    throw InputError("compute times need one kind of GPU; give either -n TOPOLOGY or --gpu NAME");
  }
  if (const auto path = arguments.text("topology")) {
    const Topology topology = load_topology(*path, notes);
    return {topology.gpu, topology.shape};
  }
  const GpuSpec gpu = find_gpu(arguments.required("gpu", "--gpu NAME"));
  const auto gpus = arguments.integer("gpus", 1, kMostGpus);
  if (!gpus) throw InputError("--gpu gives no GPU count; add -g N");
  return {gpu,
          {.gpus = *gpus,
           .gpus_per_node = gpu.gpus_per_node,
           .gpus_per_domain = gpu.gpus_per_node,
           .nvlink = gpu.nvlink,
           .nic = gpu.nic}};
}

void drop_overlap(const Arguments& arguments, TrainingPlan& plan, Notes& notes) {
  if (!plan.overlap_gradients && !plan.prefetch_parameters && !plan.overlap_tp) return;
  plan.set_overlap(false);
  const std::string text =
      "a text workload has no overlap, so this is the plan with --overlap none; --dp_o and --tp_o "
      "hide a share of its traffic when it runs";
  if (arguments.has("overlap")) {
    notes.warn(text);
  } else {
    notes.assume(text);
  }
}

std::string as_json(const ModelJob& job, const TextWorkload& workload, const Notes& notes) {
  const TrainingPlan& plan = job.plan;
  return json_text({{"schema", 1},
                    {"model", job.model.name},
                    {"gpu", job.platform.accelerator.name},
                    {"gpus", plan.gpus},
                    {"micro_batches", plan.micro_batches()},
                    {"rows", workload.rows.size()},
                    {"assumptions", notes.assumptions()},
                    {"warnings", notes.warnings()}});
}

std::string as_lines(const ModelJob& job, const TextWorkload& workload, const Notes& notes) {
  const TrainingPlan& plan = job.plan;
  return fmt::format("{} on {} x {}: TP {}, PP {}, DP {}, EP {}, ga {}; {} rows\n",
                     terminal_text(job.model.name), plan.gpus,
                     terminal_text(job.platform.accelerator.name), plan.tp, plan.pp, plan.dp(),
                     plan.ep, plan.micro_batches(), workload.rows.size()) +
         note_lines(notes);
}

void do_gen(const Arguments& arguments, Console& console) {
  Notes& notes = console.notes();
  const OutputFolder folder(arguments);
  const Hardware hardware = read_hardware(arguments, notes);
  ModelJob job = read_model_job(arguments, hardware.gpu, hardware.shape.gpus, notes);
  read_plan(arguments, job, notes);
  check_plan(job.model, job.plan);
  drop_overlap(arguments, job.plan, notes);
  if (job.tokens) notes.warn("a text workload is one iteration, so --tokens is ignored");

  const TextWorkload workload = export_workload(training_of(job, job.plan, hardware.shape), notes);
  const std::string written = folder.write({{"workload.txt", to_text(workload)}});
  console.flush_warnings();
  console.out() << (arguments.has("json") ? as_json(job, workload, notes)
                                          : as_lines(job, workload, notes) + written);
}

}  // namespace

Command gen_command() {
  const OptionGroup job{
      "Job",
      {kTopologyOption,
       {"gpu", "NAME", "a GPU preset or file, in place of a topology"},
       {"gpus,g", "N", "the job's GPUs (default: the topology's)"},
       {"schedule", "NAME", "the file names none: give the same one when it runs"},
       {"vpp", "N", "interleaved chunks a stage (default: 1)"},
       {"compute-scale", "F", "multiply every compute time"},
       {"profile", "FILE", "constants fitted by simai calibrate"}}};
  return {kGenUsage, {job, model_options(), plan_options(), OutputFolder::options()}, do_gen};
}

}  // namespace astra
