#include "astra/tools/sweep/search/sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "astra/run/backends.h"
#include "astra/run/collective_time_cache.h"
#include "astra/run/goodput/goodput.h"
#include "system/core/threads.h"

namespace astra {
namespace {

/// A plan on a cluster.
struct Task {
  const SweptCluster* cluster;
  const TrainingPlan* plan;
  /// Twice the plan's place among all clusters' plans, and 1 more to rerun it.
  std::size_t number;

  bool is_rerun() const { return number % 2 == 1; }
  Task rerun() const { return {cluster, plan, number + 1}; }
};

/// How tasks are dealt out.
struct Pace {
  std::size_t handful;  ///< What a thread takes at once, and then saves.
  std::size_t round;    ///< What it does between two of a team's exchanges.
};

constexpr Pace kRankingPace{.handful = 32, .round = 1024};
constexpr Pace kRerunPace{.handful = 1, .round = 1};

/// What one thread keeps between tasks.
class SweepThread {
 public:
  Trial run(const Task& task, Settings settings) {
    const SweptCluster& cluster = *task.cluster;
    if (!task.is_rerun()) {
      const Library& library = cluster.job.platform.library;
      if (!prices_ || !prices_->serves(cluster.topology, &library)) {
        prices_.emplace(cluster.topology, library);
      }
      settings.backend = kAnalyticalBackend.name;
      settings.prices = &*prices_;
    }
    Trial trial = try_plan(cluster.job, *task.plan, cluster.topology, settings);
    // An error may have left a price half made.
    if (trial.verdict == Verdict::kFailed) prices_.reset();
    return trial;
  }

 private:
  std::optional<CollectiveTimeCache> prices_;
};

/// Runs tasks on the team's threads, and keeps their trials by number.
class Trials {
 public:
  Trials(std::size_t plans, const SweepSettings& settings, Team& team, SavedState* state)
      : settings_(settings),
        team_(team),
        state_(state),
        workers_(thread_count(settings.threads)),
        trials_(2 * plans) {
    for (const std::string& threads : team.exchange(std::to_string(workers_.size()))) {
      team_threads_ += std::stoul(threads);
    }
    learn(team.exchange(state != nullptr ? state->lines() : "").front());
    // The cause may have passed, as a shortage of memory does.
    for (std::optional<Trial>& trial : trials_) {
      if (trial && trial->verdict == Verdict::kFailed) trial.reset();
    }
  }

  const Trial& operator[](const Task& task) const { return trials_[task.number].value(); }

  /// Runs those of `tasks` that have no trial yet.
  void run(std::vector<Task> tasks, const std::string& activity, const Pace& pace) {
    std::erase_if(tasks, [&](const Task& task) { return trials_[task.number].has_value(); });
    if (settings_.begin) settings_.begin(activity);
    done_ = 0;
    share_ = static_cast<double>(tasks.size()) / team_.size();
    const std::size_t round = team_.size() == 1 ? tasks.size() : pace.round * team_threads_;
    for (std::size_t first = 0; first < tasks.size(); first += round) {
      std::vector<Task> mine;
      const std::size_t end = std::min(first + round, tasks.size());
      for (std::size_t i = first + team_.member(); i < end; i += team_.size()) {
        mine.push_back(tasks[i]);
      }
      run_here(mine, pace.handful);
      swap_news();
    }
  }

 private:
  void run_here(std::span<const Task> tasks, std::size_t handful) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&](std::size_t worker) {
      for (std::size_t first = next.fetch_add(handful); first < tasks.size();
           first = next.fetch_add(handful)) {
        run_handful(tasks.subspan(first, std::min(handful, tasks.size() - first)),
                    workers_[worker]);
      }
    };
    in_parallel(workers_.size(), settings_.threads, work);
  }

  void run_handful(std::span<const Task> tasks, SweepThread& worker) {
    Settings settings = settings_.rerun;
    settings.threads = 1;
    settings.progress = nullptr;
    double told = 0;
    if (tasks.front().is_rerun()) {
      settings.progress = [&](double share) { report("", share - std::exchange(told, share)); };
    }
    std::string lines;
    for (const Task& task : tasks) {
      NumberedTrial numbered{task.number, worker.run(task, settings)};
      lines += trial_line(numbered);
      trials_[task.number] = std::move(numbered.trial);
    }
    report(lines, static_cast<double>(tasks.size()) - told);
  }

  void report(const std::string& lines, double tasks_done) {
    const std::lock_guard lock(mutex_);
    if (state_ != nullptr) state_->add(lines);
    if (team_.size() > 1) news_ += lines;
    done_ += tasks_done;
    if (settings_.progress) settings_.progress(std::min(1.0, done_ / share_));
  }

  void swap_news() {
    const std::vector<std::string> news = team_.exchange(std::exchange(news_, {}));
    for (int member = 0; member < team_.size(); ++member) {
      if (member == team_.member()) continue;
      learn(news[member]);
      if (state_ != nullptr) state_->add(news[member]);
    }
  }

  /// The task of a damaged line is simply run again.
  void learn(std::string_view lines) {
    for (std::size_t end = lines.find('\n'); end != std::string_view::npos;
         end = lines.find('\n')) {
      auto numbered = parse_trial(lines.substr(0, end));
      if (numbered && numbered->number < trials_.size()) {
        trials_[numbered->number] = std::move(numbered->trial);
      }
      lines.remove_prefix(end + 1);
    }
  }

  const SweepSettings& settings_;
  Team& team_;
  SavedState* state_;
  std::vector<SweepThread> workers_;
  std::size_t team_threads_ = 0;
  std::vector<std::optional<Trial>> trials_;

  std::mutex mutex_;  ///< Guards `state_`, the calls of `progress`, and what follows.
  std::string news_;  ///< The lines that the rest of the team has not seen.
  double done_ = 0;
  double share_ = 0;  ///< This process's part of the tasks in hand.
};

/// Moves the rows whose last trial gave no time to the dropped ones.
void drop_untimed(Ranking& ranking) {
  const auto is_untimed = [](const PlanRow& row) { return row.last().verdict != Verdict::kTimed; };
  std::ranges::copy_if(ranking.ranked, std::back_inserter(ranking.dropped), is_untimed);
  std::erase_if(ranking.ranked, is_untimed);
}

TimedJob job_of(const Task& task, const Trial& trial) {
  const SweptCluster& cluster = *task.cluster;
  return {Seconds(trial.total), task.plan->gpus, &cluster.topology, &cluster.job, task.plan};
}

/// A row for each task, in the tasks' order. Each cluster's timed tasks must come fastest first.
std::vector<PlanRow> rows_of(const std::vector<Task>& tasks, const Trials& trials,
                             const SweepSettings& settings, std::optional<PlanOutlooks>& outlooks) {
  if (outlooks && settings.begin) settings.begin("simulating whole runs");
  std::vector<PlanRow> rows;
  rows.reserve(tasks.size());
  for (const Task& task : tasks) {
    PlanRow& row = rows.emplace_back(PlanRow{*task.plan, trials[task]});
    if (!outlooks || row.analytical.verdict != Verdict::kTimed) continue;
    row.outlook = outlooks->estimate(job_of(task, row.analytical));
    if (settings.progress) {
      settings.progress(static_cast<double>(rows.size()) / static_cast<double>(tasks.size()));
    }
  }
  return rows;
}

}  // namespace

double PlanRow::mean_days() const {
  return outlook ? outlook->mean.days() : std::numeric_limits<double>::infinity();
}

bool has_failure(const Ranking& ranking) {
  return !ranking.dropped.empty() && ranking.dropped.back().last().verdict == Verdict::kFailed;
}

std::vector<Ranking> sweep(const std::vector<SweptCluster>& clusters, const SweepSettings& settings,
                           Team& team, SavedState* state) {
  std::vector<Task> tasks;
  for (const SweptCluster& cluster : clusters) {
    for (const TrainingPlan& plan : cluster.plans) {
      tasks.push_back({&cluster, &plan, 2 * tasks.size()});
    }
  }
  Trials trials(tasks.size(), settings, team, state);
  trials.run(tasks, fmt::format("ranking {} plans", tasks.size()), kRankingPace);

  std::ranges::stable_sort(tasks, {}, [&](const Task& task) {
    const Trial& trial = trials[task];
    return std::tuple(task.cluster - clusters.data(), trial.verdict, trial.total, trial.memory);
  });
  std::optional<PlanOutlooks> outlooks;
  if (settings.goodput) outlooks.emplace(*settings.goodput);
  std::vector<PlanRow> all = rows_of(tasks, trials, settings, outlooks);
  std::vector<std::size_t> order(tasks.size());
  std::iota(order.begin(), order.end(), 0);
  if (outlooks)
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return all[i].mean_days(); });

  std::vector<Ranking> rankings(clusters.size(), {.by_goodput = outlooks.has_value()});
  std::vector<Task> reruns;
  std::vector<std::size_t> rerun_rows;
  for (const std::size_t i : order) {
    const Task& task = tasks[i];
    Ranking& ranking = rankings[task.cluster - clusters.data()];
    const bool is_timed = trials[task].verdict == Verdict::kTimed;
    if (is_timed && std::ssize(ranking.ranked) < settings.confirm) {
      reruns.push_back(task.rerun());
      rerun_rows.push_back(ranking.ranked.size());
    }
    (is_timed ? ranking.ranked : ranking.dropped).push_back(std::move(all[i]));
  }

  trials.run(reruns, fmt::format("rerunning {} plans", reruns.size()), kRerunPace);
  for (std::size_t i = 0; i < reruns.size(); ++i) {
    PlanRow& row = rankings[reruns[i].cluster - clusters.data()].ranked[rerun_rows[i]];
    row.rerun = trials[reruns[i]];
    if (outlooks && row.rerun->verdict == Verdict::kTimed) {
      row.outlook = outlooks->simulate(job_of(reruns[i], *row.rerun));
    }
  }
  for (Ranking& ranking : rankings) {
    drop_untimed(ranking);
    std::vector<PlanRow>& rows = ranking.ranked;
    const auto rest = std::ranges::find_if(rows, [](const PlanRow& row) { return !row.rerun; });
    std::ranges::stable_sort(rows.begin(), rest, {}, [](const PlanRow& row) {
      return std::tuple(row.mean_days(), row.rerun->total, row.rerun->memory);
    });
  }
  return rankings;
}

}  // namespace astra
