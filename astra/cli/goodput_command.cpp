#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "astra/cli/cluster_options.h"
#include "astra/cli/commands.h"
#include "astra/cli/goodput_options.h"
#include "astra/cli/job_options.h"
#include "astra/cli/model_options.h"
#include "astra/cli/network_options.h"
#include "astra/report/sections/description.h"
#include "astra/report/sections/fabric.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/goodput/reports.h"
#include "workload/training/plan_check.h"

namespace astra {
namespace {

constexpr std::string_view kGoodputUsage =
    R"(Simulates a whole training run many times, with failures, checkpoints and restarts. It gives the
days to train, where the lost time goes, and the best checkpoint interval.

Usage: simai goodput -m MODEL -n TOPOLOGY --global-batch N [--tp N ...] --tokens 15T [options]
       simai goodput -w WORKLOAD -n TOPOLOGY --iterations N --checkpoint-size 200GB [options]
       simai goodput --iteration-time 5s -g 100000 --days 90 --checkpoint-size 14TB [options]
)";

constexpr std::string_view kTrialThreadsHelp = "at most (default: all); the result is the same";

/// Refuses the options that have no effect where no iteration is simulated.
void refuse_simulation(const Arguments& arguments) {
  std::vector<OptionGroup> groups{
      simulation_options(kTrialThreadsHelp), cluster_options(false), {"", overlap_ratio_options()}};
  if (!arguments.has("model")) {
    groups.insert(groups.end(), {job_options(), model_options(), plan_options()});
  }
  refuse_with(arguments, "--iteration-time", {"workload", "compute-scale", "jitter"});
  for (const OptionGroup& group : groups) {
    refuse_with(arguments, "--iteration-time", group,
                {"topology", "seed", "threads", "gpus", "tokens"});
  }
}

/// The job, and what is known of its iteration.
struct Subject {
  std::optional<Topology> topology;
  UserJob job{"a job"};
  int gpus = 0;
  Seconds iteration;
  std::string source;  ///< Of the iteration time.
  Description disturbances;
};

Subject given_subject(const Arguments& arguments, Notes& notes) {
  refuse_simulation(arguments);
  Subject subject{.iteration = parse_seconds(*arguments.text("iteration-time"), "--iteration-time"),
                  .source = "its iteration time is given"};
  if (subject.iteration < Seconds(1e-6)) {
    throw InputError("--iteration-time is below 1us; give the time of a whole iteration");
  }
  std::optional<int> gpus = arguments.integer("gpus", 1, kMostGpus);
  if (arguments.has("topology") || arguments.has("model")) {
    const Topology& topology = subject.topology.emplace(read_cluster(arguments, notes));
    gpus = gpus.value_or(topology.shape.gpus);
    require_room(topology, *gpus);
  }
  if (!gpus) throw InputError("the job's size is not given; add -g N, or -n TOPOLOGY");
  subject.gpus = *gpus;
  if (arguments.has("model")) {
    subject.job = read_user_job(arguments, *subject.topology, notes);
    check_plan(subject.job.model()->model, subject.job.model()->plan);
  }
  return subject;
}

Subject simulated_subject(const Arguments& arguments, Console& console) {
  Notes& notes = console.notes();
  Subject subject{read_cluster(arguments, notes)};
  subject.job = read_user_job(arguments.with("tokens", std::nullopt), *subject.topology, notes);
  const Settings settings = read_job_settings(arguments, {}, console);
  const JobRun run = run_user_job(subject.job, *subject.topology, settings, notes);
  subject.gpus = run.outcome().result.ranks;
  subject.iteration = Seconds(run.outcome().result.total);
  subject.source = fmt::format("its iteration is simulated on the {} backend", settings.backend);
  subject.disturbances = disturbance_description(settings);
  return subject;
}

void do_goodput(const Arguments& arguments, Console& console) {
  Notes& notes = console.notes();
  const OutputFolder folder(arguments);
  folder.check_writable();
  if (!arguments.has("iteration-time") && !arguments.has("model") && !arguments.has("workload")) {
    throw InputError(
        "no job is given; pass -m MODEL, -w FILE or --iteration-time TIME, or see --help");
  }
  if (arguments.has("model")) refuse_with(arguments, "-m", {"iteration-tokens"});
  const GoodputRequest request = read_goodput_request(arguments, console);
  const Subject subject = arguments.has("iteration-time") ? given_subject(arguments, notes)
                                                          : simulated_subject(arguments, console);
  const Topology* topology = subject.topology ? &*subject.topology : nullptr;
  const Scenario scenario =
      scenario_of(timed_job(subject.job, subject.iteration, subject.gpus, topology),
                  request.reliability, request.length, notes);
  console.begin("running trials");
  Goodput goodput = simulate_goodput(scenario, request, notes);
  add_curve(goodput, request);

  GoodputReport report{subject.job.name,
                       {{"Job", fmt::format("{} on {} GPUs; {}", subject.job.name,
                                            with_commas(subject.gpus), subject.source)}},
                       goodput,
                       notes};
  if (topology != nullptr) report.inputs.push_back({"Cluster", cluster_line(*topology)});
  report.inputs.insert(report.inputs.end(), subject.disturbances.begin(),
                       subject.disturbances.end());
  const std::string json = goodput_json(report);
  const std::string written =
      folder.write({{"goodput.json", json}, {"report.html", goodput_page(report)}});
  console.flush_warnings();
  console.out() << (arguments.has("json") ? json : goodput_table(report) + written);
}

}  // namespace

Command goodput_command() {
  return {kGoodputUsage,
          {reliability_options(true),
           {"Without simulating an iteration",
            {{"iteration-time", "TIME", "such as 5s; -g or -n then gives the job's size"},
             {"iteration-tokens", "N", "in an iteration, for --tokens without a model"}}},
           job_options(),
           model_options(),
           plan_options(),
           simulation_options(kTrialThreadsHelp),
           cluster_options(false),
           {"Overlap ratios", overlap_ratio_options()},
           OutputFolder::options()},
          do_goodput};
}

}  // namespace astra
