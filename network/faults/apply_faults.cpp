#include "network/faults/apply_faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "network/faults/link_selector.h"
#include "system/core/hash.h"

namespace astra {
namespace {

const JobPlacement& job_of(const Selection& selection, const std::vector<JobPlacement>& jobs) {
  std::vector<std::string_view> names;
  for (const JobPlacement& job : jobs) {
    if (same_name(job.name, selection.job)) return job;
    names.emplace_back(job.name);
  }
  if (jobs.size() == 1 && selection.job.empty()) return jobs[0];
  if (names[0].empty())
    selection.refuse("this run has no jobs by name; remove \"job\", or use --jobs");
  selection.refuse(fmt::format("this needs the name of a job; set \"job\" to one of {}",
                               fmt::join(names, ", ")));
}

void add_gpus_of(const JobPlacement& job, std::vector<GpuId>& gpus) {
  for (int rank = 0; rank < job.ranks; ++rank) gpus.push_back(job.placement.gpu_of(rank));
}

void resolve(Selection& selection, const std::vector<JobPlacement>& jobs,
             const ClusterShape& cluster) {
  const auto check = [&](const std::vector<int>& numbers, int count, std::string_view what) {
    if (numbers.empty() || std::ranges::max(numbers) < count) return;
    selection.refuse(fmt::format("there is no {} {}; choose from 0 to {}", what,
                                 std::ranges::max(numbers), count - 1));
  };
  std::vector<GpuId>& gpus = selection.gpus;
  check(gpus, cluster.gpus, "GPU");
  check(selection.nodes, divide_up(cluster.gpus, cluster.gpus_per_node), "node");
  if (!selection.ranks.empty() || !selection.job.empty()) {
    const JobPlacement& job = job_of(selection, jobs);
    check(selection.ranks, job.ranks, "rank");
    if (!selection.names_gpus()) add_gpus_of(job, gpus);
    for (const int rank : selection.ranks) gpus.push_back(job.placement.gpu_of(rank));
  }
  for (const int node : selection.nodes) {
    const GpuId end = std::min(cluster.gpus, (node + 1) * cluster.gpus_per_node);
    for (GpuId gpu = node * cluster.gpus_per_node; gpu < end; ++gpu) gpus.push_back(gpu);
  }
  selection.job.clear();
  selection.ranks.clear();
  selection.nodes.clear();
}

}  // namespace

std::vector<JobPlacement> placements_of(const std::vector<Job>& jobs) {
  std::vector<JobPlacement> placements;
  placements.reserve(jobs.size());
  for (const Job& job : jobs) placements.push_back({job.name, job.placement, job.program.ranks()});
  return placements;
}

Faults resolve_gpus(Faults faults, const std::vector<JobPlacement>& jobs,
                    const ClusterShape& cluster, std::uint64_t seed) {
  for (FabricFault& fault : faults.fabric) resolve(fault.selection, jobs, cluster);
  for (std::size_t i = 0; i < faults.slow_gpus.size(); ++i) {
    Selection& selection = faults.slow_gpus[i].selection;
    resolve(selection, jobs, cluster);
    if (selection.gpus.empty()) {
      for (const JobPlacement& job : jobs) add_gpus_of(job, selection.gpus);
    }
    selection.gpus = apply_index_or_count(selection, selection.gpus, hash_of(seed, i), "GPUs");
    selection.index = selection.count = std::nullopt;
  }
  return faults;
}

void add_slowdowns(std::vector<Job>& jobs, const Faults& faults, Notes& notes) {
  for (const SlowGpus& fault : faults.slow_gpus) {
    const std::vector<GpuId>& gpus = fault.selection.gpus;
    bool slows_a_job = false;
    for (Job& job : jobs) {
      for (int rank = 0; rank < job.program.ranks(); ++rank) {
        if (!std::ranges::binary_search(gpus, job.placement.gpu_of(rank))) continue;
        job.slowdowns.push_back({rank, fault.factor, fault.span});
        slows_a_job = true;
      }
    }
    if (!slows_a_job) notes.warn("no job runs on the GPUs of this fault: " + fault_line(fault));
  }
}

Topology with_fabric_faults(const Topology& topology, const Faults& faults, std::uint64_t seed) {
  if (faults.fabric.empty()) return topology;
  const Topology built = in_condition(topology, {});
  const LinkSelector selector(*built.given_graph);
  LinkFaults on_links{.reroute_delay = faults.reroute_delay, .timeout = faults.timeout};
  for (const FabricFault& fault : faults.fabric) {
    // Two faults that draw from the same parts draw apart, unless they are the same fault.
    const Impairment& impairment = fault.impairment;
    const std::uint64_t draw =
        hash_of(seed, impairment.ailment, impairment.spell.from.count(),
                std::llround(1e6 * (impairment.rate_share + impairment.loss)));
    on_links.faults.push_back({impairment, selector.links_of(fault, draw)});
  }
  return with_faults(built, std::move(on_links));
}

}  // namespace astra
