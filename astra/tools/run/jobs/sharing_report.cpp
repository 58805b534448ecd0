#include "astra/tools/run/jobs/sharing_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "astra/report/sections/description.h"
#include "astra/report/sections/fabric.h"
#include "astra/report/sections/ledger_json.h"
#include "astra/report/text/text_output.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSharingSchema = 1;

std::string job_lines(const SharingReport& report) {
  constexpr std::string_view kLine = "{:<20.20}{:>7}{:>10}{:>7}{:>12}{:>12}{:>10}  {}\n";
  std::string text = "\n" + fmt::format(kLine, "Job", "GPUs", "starts", "runs", "iteration",
                                        "alone", "slowdown", "hosts");
  for (std::size_t job = 0; job < report.jobs.size(); ++job) {
    const ClusterJob& given = report.jobs[job];
    const JobShare& share = report.sharing.jobs[job];
    text += fmt::format(kLine, "  " + terminal_text(report.name_of(job)), share.together.ranks,
                        given.start.is_zero() ? "0" : readable(given.start), given.iterations,
                        readable(share.together.total / given.iterations),
                        readable(share.alone.total / given.iterations),
                        fmt::format("{:.3f}x", share.slowdown()), ranges_text(share.hosts, 4));
  }
  return text;
}

std::string shared_link_lines(const SharingReport& report) {
  constexpr std::size_t kMostLines = 6;
  const Sharing& sharing = report.sharing;
  if (report.jobs.size() == 1) return "";
  if (sharing.shared_links.empty()) return "\nNo two jobs use one link at the same time.\n";
  std::string text = fmt::format(
      "\nShared links: {}. The most contested, with the share of each job's run that "
      "it keeps them busy\n",
      with_commas(static_cast<double>(sharing.shared_link_count)));
  for (std::size_t i = 0; i < std::min(kMostLines, sharing.shared_links.size()); ++i) {
    const SharedLink& link = sharing.shared_links[i];
    text += fmt::format("  {:<34}  {}\n", link.name, terminal_text(report.claims_text(link)));
  }
  return text;
}

std::string shared_what_if_lines(const SharingReport& report) {
  if (report.sharing.what_ifs.empty()) return "";
  std::string text = fmt::format("\n{:<40}", "What if, each simulated");
  for (std::size_t job = 0; job < report.jobs.size(); ++job) {
    text += fmt::format(" {:>12.12}", terminal_text(report.name_of(job)));
  }
  for (const SharedWhatIf& what_if : report.sharing.what_ifs) {
    text += fmt::format("\n  {:<38.38}", terminal_text(what_if.change));
    for (std::size_t job = 0; job < report.jobs.size(); ++job) {
      const std::optional<double> change = report.change_of(what_if, job);
      text += fmt::format(" {:>12}", change ? fmt::format("{:+.1f}%", 100 * *change) : "-");
    }
  }
  return text + '\n';
}

Json job_share_json(const ClusterJob& given, const JobShare& share) {
  Json entry{{"name", given.job.name},
             {"gpus", share.together.ranks},
             {"placement", placement_line(given.placement)},
             {"hosts", share.hosts},
             {"start_us", in_microseconds(given.start)},
             {"iterations", given.iterations},
             {"total_us", in_microseconds(share.together.total)},
             {"alone_us", in_microseconds(share.alone.total)},
             {"slowdown", share.slowdown()}};
  add_ledger(entry["mean_iteration"], mean_iteration(share.together));
  add_ledger(entry["mean_iteration_alone"], share.mean_alone());
  return entry;
}

Json shared_link_json(const SharingReport& report, const SharedLink& link) {
  Json entry{{"name", link.name}, {"tier", link.tier}, {"gbps", in_gigabits_per_second(link.rate)}};
  for (const LinkClaim& claim : link.claims) {
    entry["jobs"].push_back(
        {{"name", report.name_of(claim.job)}, {"bytes", claim.bytes}, {"load", claim.load}});
  }
  return entry;
}

}  // namespace

std::string SharingReport::claims_text(const SharedLink& link) const {
  std::vector<std::string> parts;
  for (const LinkClaim& claim : link.claims) {
    parts.push_back(fmt::format("{} {:.1f}%", name_of(claim.job), 100 * claim.load));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::optional<double> SharingReport::change_of(const SharedWhatIf& what_if, std::size_t job) const {
  if (!what_if.totals[job]) return std::nullopt;
  const Time now = sharing.jobs[job].together.total;
  return now.is_zero() ? 0 : *what_if.totals[job] / now - 1;
}

std::string sharing_table(const SharingReport& report) {
  return description_lines(cluster_description(report.topology, report.settings)) +
         job_lines(report) + shared_link_lines(report) + shared_what_if_lines(report) +
         assumption_lines(report.notes);
}

std::string sharing_json(const SharingReport& report) {
  const Sharing& sharing = report.sharing;
  Json root{{"schema", kSharingSchema}, {"backend", report.settings.backend}};
  for (std::size_t job = 0; job < report.jobs.size(); ++job) {
    root["jobs"].push_back(job_share_json(report.jobs[job], sharing.jobs[job]));
  }
  root["shared_link_count"] = sharing.shared_link_count;
  root["shared_links"] = Json::array();
  for (const SharedLink& link : sharing.shared_links) {
    root["shared_links"].push_back(shared_link_json(report, link));
  }
  for (const SharedWhatIf& what_if : sharing.what_ifs) {
    Json totals;
    for (const std::optional<Time>& total : what_if.totals) {
      totals.push_back(total ? Json(in_microseconds(*total)) : Json());
    }
    root["what_ifs"].push_back({{"change", what_if.change}, {"total_us", std::move(totals)}});
  }
  root["topology"] = topology_json(report.topology);
  root["seed"] = report.settings.seed;
  add_disturbances_json(root, report.settings);
  add_notes_json(root, report.notes);
  return json_text(root);
}

std::string iterations_csv(const SharingReport& report) {
  std::string text = "job,iteration,start_us,total_us,alone_us\n";
  for (std::size_t job = 0; job < report.jobs.size(); ++job) {
    const std::vector<Time> together = iteration_times(report.sharing.jobs[job].together);
    const std::vector<Time> alone = iteration_times(report.sharing.jobs[job].alone);
    Time start = report.jobs[job].start;
    for (std::size_t i = 0; i < together.size(); start += together[i++]) {
      text += fmt::format("{},{},{:.6f},{:.6f},{:.6f}\n", csv_text(report.name_of(job)), i,
                          in_microseconds(start), in_microseconds(together[i]),
                          in_microseconds(alone[i]));
    }
  }
  return text;
}

}  // namespace astra
