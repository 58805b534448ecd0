#include "astra/cli/job_options.h"

#include <filesystem>

#include "astra/cli/model_options.h"
#include "astra/cli/trace_options.h"
#include "workload/text/aicb_log.h"
#include "workload/text/aicb_workload.h"
#include "workload/trace/chakra/files.h"

namespace astra {
namespace {

TextJobOptions read_text_options(const Arguments& arguments, const TextWorkload& workload,
                                 Notes& notes) {
  const auto ratio = [&](const char* name) { return arguments.number(name, 0, 1).value_or(0); };
  TextJobOptions options{.gpus = arguments.integer("gpus", 1, kMostGpus),
                         .schedule = arguments.text("schedule").value_or(""),
                         .chunks = arguments.integer("vpp", 1, 1 << 16),
                         .compute_scale = arguments.number("compute-scale", 0, 1e6).value_or(1),
                         .overlap = {ratio("tp_o"), ratio("ep_o"), ratio("dp_o"), ratio("pp_o")}};
  const bool is_formula = same_name(options.schedule, kFormula);
  if (arguments.has("busbw") && !options.schedule.empty() && !is_formula) {
    throw InputError(
        "-busbw gives SimAI's formula, which schedules nothing; drop --schedule, or "
        "describe the cluster with -n");
  }
  if ((is_formula || arguments.has("busbw")) && !arguments.has("pp_o")) {
    options.overlap.pp = 1;
    if (workload.pp > 1) {
      notes.assume(
          "-pp_o defaults to 1 in the formula, which hides all pipeline traffic; -pp_o 0 counts "
          "it");
    }
  }
  return options;
}

}  // namespace

OptionGroup job_options() {
  return {
      "Job",
      {{"workload,w", "FILE", "a text workload, an AICB log, or Chakra traces' prefix or folder"},
       {"groups", "FILE", "a Chakra trace's process groups, as JSON of ids to ranks"},
       {"gpus,g", "N", "the job's GPUs if no workload says (default: the topology's)"},
       {"schedule", "NAME", "gpipe, 1f1b, interleaved, zero-bubble, dualpipe, or SimAI's formula"},
       {"vpp", "N", "interleaved chunks a stage, in place of the workload's"},
       {"compute-scale", "F", "multiplies the compute times"},
       {"jitter", "F", "varies each compute time on each rank by up to this share, by --seed"}}};
}

std::vector<Option> overlap_ratio_options() {
  return {{"tp_o", "R", "the share of a workload's TP traffic to count as hidden, from 0 to 1"},
          {"ep_o", "R", "the same for EP"},
          {"dp_o", "R", "the same for DP and DP_EP"},
          {"pp_o", "R", "the same for PP (default: 1 in the formula, else 0)"}};
}

UserJob read_text_job(const Arguments& arguments, Notes& notes) {
  const std::string path = arguments.required("workload", "-w FILE, or -m MODEL");
  refuse_with(arguments, "-w", model_options());
  refuse_with(arguments, "-w", plan_options(), {"ep"});  // An AICB log takes that one.
  if (chakra::names_trace(path)) {
    refuse_with(arguments, "-w", {"ep"});
    return read_trace_job(arguments, path, notes);
  }
  refuse_with(arguments, "a text workload", {"groups"});
  LineStream stream(path);
  if (arguments.has("ep") && !is_aicb_log(stream.head())) refuse_with(arguments, "-w", {"ep"});
  const std::optional<int> ep = arguments.integer("ep", 1, kMostGpus);
  TextWorkload workload = read_workload_or_log(std::move(stream), ep, notes);
  TextJobOptions options = read_text_options(arguments, workload, notes);
  return {std::filesystem::path(path).filename().string(),
          TextJob{std::move(workload), std::move(options)}};
}

UserJob read_user_job(const Arguments& arguments, const Topology& topology, Notes& notes) {
  if (arguments.has("workload") || !arguments.has("model")) return read_text_job(arguments, notes);
  refuse_with(arguments, "-m", {"tp_o", "ep_o", "dp_o", "pp_o", "groups"});
  ModelJob job = read_model_job(arguments, topology.gpu, topology.shape.gpus, notes);
  read_plan(arguments, job, notes);
  std::string name = job.model.name;
  return {std::move(name), std::move(job)};
}

}  // namespace astra
