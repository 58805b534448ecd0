#pragma once

#include <string>
#include <vector>

#include "astra/tools/run/jobs/sharing.h"

namespace astra {

/// All that the reports of several jobs on one cluster are made from.
struct SharingReport {
  const std::vector<ClusterJob>& jobs;
  const Sharing& sharing;
  const Topology& topology;
  const Settings& settings;
  const Notes& notes;

  const std::string& name_of(std::size_t job) const { return jobs[job].job.name; }
  /// Such as "pretrain 41%, tuning 12%".
  std::string claims_text(const SharedLink& link) const;
  /// What a what-if does to a job's time, as a share of it. Empty if it leaves the job out.
  std::optional<double> change_of(const SharedWhatIf& what_if, std::size_t job) const;
};

std::string sharing_table(const SharingReport& report);
std::string sharing_json(const SharingReport& report);
/// A line for each iteration of each job.
std::string iterations_csv(const SharingReport& report);
std::string sharing_page(const SharingReport& report);

}  // namespace astra
