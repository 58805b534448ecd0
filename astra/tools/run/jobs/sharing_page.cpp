#include <fmt/core.h>

#include <algorithm>

#include "astra/report/page/chart.h"
#include "astra/report/page/page.h"
#include "astra/report/sections/description.h"
#include "astra/report/sections/fabric.h"
#include "astra/tools/run/jobs/sharing_report.h"
#include "system/input/quantity.h"

namespace astra {
namespace page {
namespace {

Figures sharing_figures(const SharingReport& report) {
  const std::vector<JobShare>& shares = report.sharing.jobs;
  const auto worst = std::ranges::max_element(shares, {}, &JobShare::slowdown);
  double lost = 0;
  double spent = 0;
  Time end;
  for (std::size_t job = 0; job < shares.size(); ++job) {
    const Result& together = shares[job].together;
    spent += together.ranks * in_seconds(together.total);
    lost += together.ranks * in_seconds(together.total - shares[job].alone.total);
    end = std::max(end, report.jobs[job].start + together.total);
  }
  return {{{"Worst slowdown", worst->slowdown() - 1, Unit::kChange,
            report.name_of(worst - shares.begin()) + ", against running alone"},
           {"GPU time lost", spent == 0 ? 0 : lost / spent, Unit::kShare, "to the other jobs"},
           {"Shared links", static_cast<double>(report.sharing.shared_link_count), Unit::kNumber,
            "each direction counted"},
           {"Last job ends", end, Unit::kTime, report.settings.backend + " backend"}}};
}

Section jobs_overview(const SharingReport& report) {
  Bars bars{"A mean iteration, together and alone", Unit::kTime, iteration_parts()};
  Table table{"",
              {{"job"},
               {"GPUs", Unit::kNumber},
               {"starts", Unit::kTime},
               {"iterations", Unit::kNumber},
               {"iteration", Unit::kTime},
               {"alone", Unit::kTime},
               {"slowdown", Unit::kChange, true}}};
  for (std::size_t job = 0; job < report.jobs.size(); ++job) {
    const ClusterJob& given = report.jobs[job];
    const JobShare& share = report.sharing.jobs[job];
    bars.bars.push_back(bar_of(report.name_of(job), mean_iteration(share.together)));
    bars.bars.push_back(bar_of(report.name_of(job) + ", alone", share.mean_alone()));
    table.rows.push_back({report.name_of(job), share.together.ranks, given.start, given.iterations,
                          share.together.total / given.iterations,
                          share.alone.total / given.iterations, share.slowdown() - 1});
  }
  return {"Overview", "", {sharing_figures(report), table, bars}};
}

Section iterations_section(const SharingReport& report) {
  constexpr std::size_t kMostPoints = 400;
  Chart chart{"Each iteration against the same one alone", {"when it ends, s"}, {"times as long"}};
  for (std::size_t job = 0; job < report.jobs.size(); ++job) {
    const std::vector<Time> together = iteration_times(report.sharing.jobs[job].together);
    const std::vector<Time> alone = iteration_times(report.sharing.jobs[job].alone);
    ChartSeries series{.name = report.name_of(job), .line = true};
    const std::size_t stride = 1 + together.size() / kMostPoints;
    Time end = report.jobs[job].start;
    for (std::size_t i = 0; i < together.size(); ++i) {
      end += together[i];
      if (i % stride != 0 || alone[i].is_zero()) continue;
      series.points.push_back({in_seconds(end), together[i] / alone[i],
                               fmt::format("{}, iteration {}: {}, and {} alone", series.name, i,
                                           readable(together[i]), readable(alone[i]))});
    }
    chart.series.push_back(std::move(series));
  }
  return {"Iterations", "iterations.csv has every one.", {Plot{chart_svg(chart)}}};
}

Section shared_links_section(const SharingReport& report) {
  const Sharing& sharing = report.sharing;
  if (sharing.shared_links.empty()) {
    return {"Shared links", "No two jobs use one link at the same time."};
  }
  Table table{"", {{"link"}, {"tier"}, {"Gb/s", Unit::kNumber}, {"busy for, of each job's run"}}};
  for (const SharedLink& link : sharing.shared_links) {
    table.rows.push_back(
        {link.name, link.tier, in_gigabits_per_second(link.rate), report.claims_text(link)});
  }
  std::string remark = "They carry jobs that run at the same time; the most contested come first.";
  if (sharing.shared_links.size() < sharing.shared_link_count) {
    remark +=
        fmt::format(" These are {} of {}.", sharing.shared_links.size(), sharing.shared_link_count);
  }
  return {"Shared links", remark, {table}};
}

Section shared_what_ifs_section(const SharingReport& report) {
  Table table{"", {{"change"}}};
  for (std::size_t job = 0; job < report.jobs.size(); ++job) {
    table.columns.push_back({report.name_of(job), Unit::kChange});
  }
  for (const SharedWhatIf& what_if : report.sharing.what_ifs) {
    std::vector<Cell>& row = table.rows.emplace_back(1, what_if.change);
    for (std::size_t job = 0; job < report.jobs.size(); ++job) {
      const std::optional<double> change = report.change_of(what_if, job);
      row.emplace_back();
      if (change) row.back().value = *change;
    }
  }
  return {"What if", "Each change simulated again, and what it does to each job's time.", {table}};
}

}  // namespace
}  // namespace page

std::string sharing_page(const SharingReport& report) {
  std::vector<page::Item> inputs;
  for (std::size_t job = 0; job < report.jobs.size(); ++job) {
    inputs.push_back(
        {report.name_of(job),
         fmt::format("placed {}; on hosts {}", placement_line(report.jobs[job].placement),
                     ranges_text(report.sharing.jobs[job].hosts, 32))});
  }
  const Description cluster = cluster_description(report.topology, report.settings);
  inputs.insert(inputs.end(), cluster.begin(), cluster.end());
  inputs.push_back({"Seed", std::to_string(report.settings.seed)});
  page::Page page{fmt::format("{} job{} on one cluster", report.jobs.size(),
                              report.jobs.size() == 1 ? "" : "s"),
                  cluster_line(report.topology),
                  {page::jobs_overview(report), page::iterations_section(report),
                   page::shared_links_section(report)}};
  if (!report.sharing.what_ifs.empty()) {
    page.sections.push_back(page::shared_what_ifs_section(report));
  }
  page.sections.push_back(page::inputs_section(std::move(inputs), report.notes));
  return page::html(page);
}

}  // namespace astra
