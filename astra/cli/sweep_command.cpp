#include "astra/cli/sweep_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <ostream>

#include "astra/cli/goodput_options.h"
#include "astra/cli/model_options.h"
#include "astra/cli/network_options.h"
#include "astra/cli/sweep_options.h"
#include "astra/job/tokens.h"
#include "astra/tools/sweep/reports/study_report.h"
#include "astra/tools/sweep/reports/sweep_report.h"

namespace astra {
namespace {

constexpr std::string_view kSweepUsage =
    R"(Ranks every legal plan that fits in memory, then reruns the best few under contention.
If it is stopped, the same command goes on from where it was.

Usage: simai sweep -m MODEL -n TOPOLOGY --global-batch N [--tp 4,8 ...] [options]
       simai sweep --study FILE [options]
       mpirun -n RANKS simai-mpi sweep ...
)";

constexpr int kDefaultReruns = 6;
constexpr int kDefaultRows = 10;

/// What is to be swept.
struct Request {
  Arguments arguments;
  std::optional<HardwareStudy> study;
  PlanSpace space;
  std::vector<SweptCluster> clusters;
  std::uint64_t digest = 0;  ///< Of all the inputs.
};

void add_cluster(Request& request, std::string name, Topology topology, const std::string& text,
                 Notes& notes) {
  const Arguments& arguments = request.arguments;
  apply_overrides(arguments, topology, notes);
  ModelJob job = read_model_job(arguments, topology.gpu, topology.shape.gpus, notes);
  require_room(topology, job.plan.gpus);
  request.digest = digest(text, request.digest);
  for (const std::string& path : {topology.gpu.file, topology.gpu.transport}) {
    if (!lower_case(path).ends_with(".json")) continue;
    request.digest = digest(read_text_file(path).text, request.digest);
  }
  std::vector<TrainingPlan> plans = list_plans(job, topology.shape, request.space);
  request.clusters.push_back(
      {std::move(name), std::move(topology), std::move(job), std::move(plans)});
}

/// The line of the study whose option has the value that `error` quotes, if there is one.
Location place_of(const InputError& error, const HardwareStudy& study, const Arguments& given) {
  for (std::size_t i = 0; i < study.arguments.size(); ++i) {
    const std::string& word = study.arguments[i];
    const std::size_t equals = word.find('=');
    const bool quoted = std::string_view(error.what()).find(in_quotes(word.substr(equals + 1))) !=
                        std::string::npos;
    if (quoted && !given.has(word.substr(2, equals - 2))) return study.argument_places[i];
  }
  return {};
}

Request read_request(const Arguments& given, Notes& notes) {
  Request request{given};
  if (const auto path = given.text("study")) {
    request.study = read_study(read_text_file(*path), notes);
    request.arguments = with_study(given, *request.study);
    refuse_with(request.arguments, "--study", {"topology", "gpus"});
  }
  request.space = read_space(request.arguments);
  request.digest = inputs_digest(request.arguments);
  if (request.study) {
    try {
      for (const StudyCluster& cluster : request.study->clusters) {
        add_cluster(request, cluster.name, cluster.topology, cluster.topology_json, notes);
      }
    } catch (const InputError& error) {
      throw InputError(place_of(error, *request.study, given), error.what());
    }
    if (const auto tokens = request.clusters.front().job.tokens)
      request.study->goal.tokens = tokens;
  } else {
    const TextFile file =
        read_text_file(given.required("topology", "-n FILE, or --study FILE"), kMostLinks);
    Topology topology = read_topology(file, gpu_catalog(), notes);
    std::string name = topology.fabric;
    add_cluster(request, std::move(name), std::move(topology), file.text, notes);
  }
  const SweptCluster& widest = *std::ranges::max_element(
      request.clusters, {}, [](const SweptCluster& cluster) { return cluster.plans.size(); });
  check_space(widest.job, request.space, widest.plans, notes);
  return request;
}

std::string goodput_note(const Request& request) {
  const auto tokens =
      request.study ? request.study->goal.tokens : request.clusters.front().job.tokens;
  const auto iterations = request.arguments.text("iterations");
  return fmt::format("days are for {}, with failures and checkpoints",
                     iterations ? *iterations + " iterations"
                                : tokens_text(tokens.value_or(kUsualTokens)) + " tokens");
}

SweepSettings read_sweep_settings(const Request& request, Console& console) {
  const Arguments& arguments = request.arguments;
  SweepSettings settings{
      .rerun = read_settings(arguments, {}, console),
      .confirm = arguments.integer("confirm", 0, INT32_MAX).value_or(kDefaultReruns),
      .threads = read_threads(arguments).value_or(0),
      .begin = [&console](const std::string& activity) { console.begin(activity); },
      .progress = [&console](double share) { console.progress(share); },
      .goodput = goodput_if_asked(arguments, console)};
  if (settings.goodput && request.study) {
    refuse_with(arguments, "--study", {"iterations"});
    settings.goodput->length.tokens = request.study->goal.tokens;
  }
  if (settings.goodput) console.notes().assume(goodput_note(request));
  if (settings.rerun.backend == "analytical") settings.confirm = 0;
  return settings;
}

/// Passes on what the runs of the best plans warned of, and what the winner rests on.
void note_results(const SweptCluster& cluster, const Ranking& ranking, Notes& notes) {
  for (const PlanRow& row : ranking.dropped) {
    if (row.rerun) notes.warn("a plan is dropped, since its rerun failed: " + row.rerun->message);
  }
  if (ranking.ranked.empty()) return;
  const PlanRow& winner = ranking.ranked.front();
  const auto is_endless = [](const PlanRow& row) { return !row.outlook; };
  if (ranking.by_goodput && std::ranges::any_of(ranking.ranked, is_endless)) {
    notes.warn(fmt::format("on {}, failures keep {} plans from finishing; simai goodput says why",
                           cluster.name, std::ranges::count_if(ranking.ranked, is_endless)));
  }
  if (!winner.last().message.empty()) notes.warn(winner.last().message);
  note_caveats(cluster.job.model, winner.plan, cluster.job.platform, {}, notes);
}

std::string topology_name(const SweptCluster& cluster) { return cluster.name + ".topo.json"; }

SweepReport report_of(const Request& request, const std::vector<Ranking>& rankings,
                      const std::string& backend, const OutputFolder& folder, Notes& notes) {
  const Arguments& arguments = request.arguments;
  SweepReport report{.backend = backend, .notes = notes};
  for (std::size_t i = 0; i < rankings.size(); ++i) {
    const SweptCluster& cluster = request.clusters[i];
    note_results(cluster, rankings[i], notes);
    const std::string topology =
        arguments.text("topology").value_or(folder.path_of(topology_name(cluster)));
    report.clusters.push_back({cluster, rankings[i],
                               single_run_command(arguments, topology, "analytical"),
                               single_run_command(arguments, topology, backend)});
    const bool is_too_small =
        rankings[i].ranked.empty() && !rankings[i].dropped.empty() && !has_failure(rankings[i]);
    if (is_too_small) {
      report.clusters.back().smallest =
          smallest_fit(cluster.job, cluster.topology.shape, request.space);
    }
  }
  return report;
}

const ClusterReport& fastest(const SweepReport& report) {
  return *std::ranges::min_element(report.clusters, {}, [](const ClusterReport& cluster) {
    const std::vector<PlanRow>& rows = cluster.ranking.ranked;
    return rows.empty() ? std::pair(PlanRow().mean_days(), Time(INT64_MAX))
                        : std::pair(rows.front().mean_days(), rows.front().last().total);
  });
}

ClusterOutcome outcome_of(const ClusterReport& report) {
  if (report.ranking.ranked.empty()) return {.why_none = why_no_plan(report)};
  const PlanRow& best = report.ranking.ranked.front();
  if (report.ranking.by_goodput && !best.outlook) {
    return {.why_none = "failures keep every plan from finishing"};
  }
  return {ClusterPlan{plan_label(best.plan), best.last().total,
                      static_cast<double>(best.plan.tokens()), best.last().mfu,
                      command_of(report, best), best.outlook ? best.outlook->goodput : 1}};
}

/// Adds the study's files and its part of the page, and returns its table.
std::string add_study(const HardwareStudy& study, const SweepReport& report,
                      std::vector<OutputFile>& files, page::Page& page) {
  std::vector<ClusterOutcome> outcomes;
  for (std::size_t i = 0; i < report.clusters.size(); ++i) {
    outcomes.push_back(outcome_of(report.clusters[i]));
    files.push_back({topology_name(report.clusters[i].cluster), study.clusters[i].topology_json});
  }
  const std::vector<StudyRow> rows = price_study(study, outcomes);
  for (auto& [name, content] : study_files(study, rows))
    files.push_back({name, std::move(content)});
  page.title = study.title.empty() ? "Hardware study" : study.title;
  page.subtitle = "The plans below are for the fastest cluster: " + page.subtitle;
  page.sections.insert(page.sections.begin(), study_section(study, rows));
  return study_table(study, rows);
}

void publish(const Request& request, const SweepReport& report, int rows, Console& console) {
  const ClusterReport& shown = fastest(report);
  std::vector<OutputFile> files;
  const auto launch =
      read_threads(request.arguments) == 1 ? std::launch::deferred : std::launch::async;
  auto json = std::async(launch, sweep_json, std::cref(report));
  files.push_back({"sweep.json"});
  files.push_back({"sweep.csv", sweep_csv(report)});
  files.push_back({"dropped.csv", dropped_csv(report)});
  files.front().content = json.get();
  files.push_back({"degrees.svg", degrees_svg(shown)});
  std::string table = sweep_table(shown, report.backend, rows);
  page::Page page = sweep_page(report, shown);
  if (request.study) table += '\n' + add_study(*request.study, report, files, page);
  if (shown.ranking.by_goodput) table += "Note: " + goodput_note(request) + ".\n";
  files.push_back({"report.html", page::html(page)});
  table += OutputFolder(request.arguments).write(files);
  console.flush_warnings();
  console.out() << (request.arguments.has("json") ? files.front().content : table);
}

void run_alone(const Arguments& arguments, Console& console) {
  Team alone;
  run_sweep(arguments, console, alone);
}

}  // namespace

void run_sweep(const Arguments& given, Console& console, Team& team) {
  Notes& notes = console.notes();
  const OutputFolder folder(given);
  const int rows = given.integer("top", 1, INT32_MAX).value_or(kDefaultRows);
  const Request request = read_request(given, notes);
  const SweepSettings settings = read_sweep_settings(request, console);
  const std::string inputs =
      fmt::format("{} {}", request.digest, ranking_digest(request.arguments));
  if (std::ranges::count(team.exchange(inputs), inputs) != team.size()) {
    throw InputError("the ranks see different inputs; give each the same files and the same simai");
  }
  if (!team.leads()) {
    sweep(request.clusters, settings, team, nullptr);
    return;
  }

  const std::string state_path = folder.path_of("sweep.state");
  SavedState state(state_path, request.digest);
  console.flush_warnings();
  if (const auto saved = std::ranges::count(state.lines(), '\n')) {
    console.tell(fmt::format("resuming with the {} results in {}", saved, state_path));
  }
  const std::vector<Ranking> rankings = sweep(request.clusters, settings, team, &state);
  const SweepReport report = report_of(request, rankings, settings.rerun.backend, folder, notes);
  publish(request, report, rows, console);
  state.remove();
  if (const ClusterReport& best = fastest(report);
      best.ranking.ranked.empty() && has_failure(best.ranking)) {
    throw RunError(why_no_plan(best));
  }
}

Command sweep_command() { return {kSweepUsage, sweep_options(), run_alone}; }

}  // namespace astra
