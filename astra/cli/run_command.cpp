#include <fmt/core.h>

#include <filesystem>
#include <ostream>

#include "astra/cli/cluster_options.h"
#include "astra/cli/commands.h"
#include "astra/cli/goodput_options.h"
#include "astra/cli/insight_options.h"
#include "astra/cli/job_options.h"
#include "astra/cli/model_options.h"
#include "astra/cli/network_options.h"
#include "astra/cli/output_folder.h"
#include "astra/cli/trace_options.h"
#include "astra/presets/presets.h"
#include "astra/tools/run/insight/explanation.h"
#include "astra/tools/run/page/run_page.h"
#include "astra/tools/run/reports/report.h"
#include "system/collective/nccl/forced_rings.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

constexpr std::string_view kRunUsage =
    R"(Simulates one training iteration, and says where its time goes.

Usage: simai -w WORKLOAD -n TOPOLOGY [options]
       simai -m MODEL -n TOPOLOGY --global-batch N [--tp N --pp N ...]
       simai --jobs FILE -n ...     several jobs on one fabric
       simai goodput -m MODEL ...   days to train, with failures and checkpoints
       simai sweep -m MODEL ...     rank every plan, on one cluster or many
       simai gen -m MODEL ...       write a SimAI text workload
       simai compare -n A -n B ...  one job across topologies or backends
       simai topo -n TOPOLOGY       check, describe, draw or convert a topology
       simai bench all_reduce ...   print an nccl-tests table for a cluster
       simai rings LOG              draw the rings and trees in an NCCL log
       simai diagnose -d RESULTS    find the defective nodes in SuperBench's results
       simai summarize -d RESULTS   their statistics, outliers and correlations
       simai traffic -n TOPOLOGY    run raw flows on a fabric
       simai analyze LOG...         read a real cluster's logs, and hold them against ours
       simai validate RUNS.csv      hold predictions against measured runs
       simai calibrate FILE...      fit a profile to measurements
       simai --version | --man | --completion bash|zsh
)";

/// The non-blocking cluster of SimAI's -nv and -nic, whose rates are in GB/s.
Topology cluster_from_flags(const Arguments& arguments, int gpus) {
  const GpuSpec gpu = find_gpu(arguments.text("g_type").value_or("H100"));
  const auto rate = [&](const char* name, Rate otherwise) {
    const auto given = arguments.text(name);
    return given ? parse_rate_in(gigabytes_per_second(1), *given, fmt::format("-{}", name))
                 : otherwise;
  };
  Servers servers{.gpus = gpus,
                  .gpus_per_node = arguments.integer("g_p_s", 1, 4096).value_or(gpu.gpus_per_node),
                  .nvlink = {rate("nv", gpu.nvlink), kNvlinkLatency},
                  .nic = {rate("nic", gpu.nic), kNicLatency}};
  servers.gpus_per_domain = servers.gpus_per_node;
  // NICs that cannot be dealt out evenly are pooled, and each GPU gets its part of their rate.
  const int nics = arguments.integer("n_p_s", 1, 4096).value_or(servers.gpus_per_node);
  if (servers.gpus_per_node % nics == 0) {
    servers.gpus_per_nic = servers.gpus_per_node / nics;
  } else {
    servers.nic.rate = servers.nic.rate * nics / servers.gpus_per_node;
  }
  Topology topology =
      Topology::of("rail-optimized", gpu, design_clos({servers, {.rail_leaves = true}}));
  topology.transport.routing = Routing::kSpray;
  return topology;
}

Topology cluster_from_file(const Arguments& arguments, Notes& notes) {
  Topology topology = read_cluster(arguments, notes);
  refuse_with(arguments, "-n", {"nv", "nic", "n_p_s", "g_type"});
  const int gpus_per_node = topology.shape.gpus_per_node;
  if (arguments.integer("g_p_s", 1, 4096).value_or(gpus_per_node) != gpus_per_node) {
    notes.warn(fmt::format("the topology has {} GPUs a node, so -g_p_s is ignored", gpus_per_node));
  }
  return topology;
}

/// What was asked for, and what came of it.
struct Run {
  UserJob job;
  std::optional<Topology> topology;
  Settings settings;
  JobRun run;
};

Run closed_form_run(const Arguments& arguments, const std::string& table, Notes& notes) {
  refuse_with(arguments, "-busbw",
              {"model", "topology", "nv", "nic", "backend", "profile", "algorithm", "protocol",
               "rings", "routing", "jitter", "config", "cc", "series", "fct", "ns3"});
  refuse_with(arguments, "-busbw", cluster_options(false));
  Run run{read_text_job(arguments, notes)};
  auto& [workload, options] = std::get<TextJob>(run.job.form);
  run.run = {run_closed_form(std::move(workload), BusbwTable(read_text_file(table)),
                             arguments.integer("g_p_s", 1, 4096).value_or(8), options, notes)};
  return run;
}

Run network_run(const Arguments& arguments, Console& console) {
  Notes& notes = console.notes();
  const bool by_flags = !arguments.has("topology") && (arguments.has("nv") || arguments.has("nic"));
  const bool is_text = arguments.has("workload") || !arguments.has("model");
  Run run;
  if (is_text) run.job = read_text_job(arguments, notes);
  Topology& topology = run.topology.emplace();
  if (by_flags) {
    std::optional<int> gpus = arguments.integer("gpus", 1, kMostGpus);
    if (const auto* trace = std::get_if<TraceJob>(&run.job.form)) {
      gpus = job_size(*trace, {}, notes);
    } else if (is_text) {
      gpus = job_size(std::get<TextJob>(run.job.form).workload, gpus, {}, notes);
    }
    if (!gpus) throw InputError("-nv and -nic give no GPU count; add -g N");
    topology = cluster_from_flags(arguments, *gpus);
    apply_overrides(arguments, topology, notes);
    run.settings.backend = "analytical";
  } else {
    topology = cluster_from_file(arguments, notes);
  }
  if (!is_text) run.job = read_user_job(arguments, topology, notes);
  run.settings = read_job_settings(arguments, run.settings, console);
  run.settings.watch = read_watch(arguments);
  run.run = run_user_job(run.job, topology, run.settings, notes);
  warn_of_unused_rings(run.settings.forced_rings, notes);
  return run;
}

void do_run(const Arguments& arguments, Console& console) {
  if (arguments.has("jobs")) return run_shared_cluster(arguments, console);
  Notes& notes = console.notes();
  const OutputFolder folder(arguments);
  folder.check_writable();
  refuse_insight_with_formula(arguments);
  const std::optional<GoodputRequest> whole_run = goodput_if_asked(arguments, console);
  const auto table = arguments.text("busbw");
  const auto [job, topology, settings, done] =
      table ? closed_form_run(arguments, *table, notes) : network_run(arguments, console);

  if (arguments.has("export-chakra")) export_chakra(job, topology.value(), folder, notes);
  const std::optional<LinkUsage> links =
      topology ? links_if_cheap(done.outcome().result, *topology, settings, notes) : std::nullopt;
  std::optional<Explanation> explanation;
  if (arguments.has("explain")) {
    explanation = explain_path(*done.outcome().result.record, links.value());
    console.begin("trying what-ifs");
    explanation->what_ifs = try_what_ifs(job, done.outcome(), topology.value(), settings);
  }
  const Result& result = done.outcome().result;
  const std::optional<Goodput> goodput = goodput_of_run(
      whole_run,
      timed_job(job, Seconds(result.total), result.ranks, topology ? &*topology : nullptr),
      console);
  const std::string stem =
      job.model() != nullptr ? job.name : std::filesystem::path(job.name).stem().string();
  const Report report{folder.prefix().empty() ? stem : folder.prefix(),
                      job.name,
                      arguments.number("compute-scale", 0, 1e6).value_or(1),
                      done.outcome(),
                      topology ? &*topology : nullptr,
                      settings,
                      notes,
                      job.model(),
                      done.prediction(),
                      links ? &*links : nullptr,
                      explanation ? &*explanation : nullptr,
                      goodput ? &*goodput : nullptr};
  std::vector<OutputFile> files = recorded_files(result.network, settings.recording);
  for (OutputFile& file : insight_files(arguments, report, notes)) files.push_back(std::move(file));
  const std::string summary = summary_json(report);
  files.push_back({"EndToEnd.csv", end_to_end_csv(report)});
  files.push_back({"summary.json", summary});
  files.push_back({"report.html", run_page(report)});
  const std::string written = folder.write(files);
  console.flush_warnings();
  console.out() << (arguments.has("json") ? summary : terminal_table(report) + written);
}

}  // namespace

Command run_command() {
  OptionGroup simai{
      "SimAI's flags, with one dash or two",
      {{"busbw", "FILE", "use the formula with this table of bus bandwidths, and no topology"},
       {"nv", "GB/S", "NVLink rate of a non-blocking cluster, in place of a topology"},
       {"nic", "GB/S", "its NIC rate"},
       {"g_p_s", "N", "its GPUs a server"},
       {"n_p_s", "N", "its NICs a server"},
       {"g_type", "GPU", "its GPU (default: H100)"}}};
  for (const Option& option : overlap_ratio_options()) simai.options.push_back(option);
  return {kRunUsage,
          {job_options(), model_options(), plan_options(), network_options(), packet_options(),
           cluster_options(true), reliability_options(true), insight_options(),
           OutputFolder::options(), simai},
          do_run};
}

}  // namespace astra
