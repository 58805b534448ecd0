#include "network/faults/apply_faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "network/faults/link_selector.h"
#include "system/core/hash.h"

namespace astra {
namespace {

const Tenant& tenant_of(const Selection& selection, const std::vector<Tenant>& tenants) {
  std::vector<std::string_view> names;
  for (const Tenant& tenant : tenants) {
    if (same_name(tenant.name, selection.job)) return tenant;
    names.emplace_back(tenant.name);
  }
  if (tenants.size() == 1 && selection.job.empty()) return tenants[0];
  if (names[0].empty())
    selection.refuse("this run has no jobs by name; remove \"job\", or use --jobs");
  selection.refuse(fmt::format("this needs the name of a job; set \"job\" to one of {}",
                               fmt::join(names, ", ")));
}

void add_gpus_of(const Tenant& tenant, std::vector<GpuId>& gpus) {
  for (int rank = 0; rank < tenant.ranks; ++rank) gpus.push_back(tenant.placement.gpu_of(rank));
}

void pin(Selection& selection, const std::vector<Tenant>& tenants, const ClusterShape& cluster) {
  const auto check = [&](const std::vector<int>& numbers, int count, std::string_view what) {
    if (numbers.empty() || std::ranges::max(numbers) < count) return;
    selection.refuse(fmt::format("there is no {} {}; choose from 0 to {}", what,
                                 std::ranges::max(numbers), count - 1));
  };
  std::vector<GpuId>& gpus = selection.gpus;
  check(gpus, cluster.gpus, "GPU");
  check(selection.nodes, divide_up(cluster.gpus, cluster.gpus_per_node), "node");
  if (!selection.ranks.empty() || !selection.job.empty()) {
    const Tenant& tenant = tenant_of(selection, tenants);
    check(selection.ranks, tenant.ranks, "rank");
    if (!selection.names_gpus()) add_gpus_of(tenant, gpus);
    for (const int rank : selection.ranks) gpus.push_back(tenant.placement.gpu_of(rank));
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

std::vector<Tenant> tenants_of(const std::vector<Job>& jobs) {
  std::vector<Tenant> tenants;
  tenants.reserve(jobs.size());
  for (const Job& job : jobs) tenants.push_back({job.name, job.placement, job.program.ranks()});
  return tenants;
}

Faults pinned(Faults faults, const std::vector<Tenant>& tenants, const ClusterShape& cluster,
              std::uint64_t seed) {
  for (FabricFault& fault : faults.fabric) pin(fault.selection, tenants, cluster);
  for (std::size_t i = 0; i < faults.slow_gpus.size(); ++i) {
    Selection& selection = faults.slow_gpus[i].selection;
    pin(selection, tenants, cluster);
    if (selection.gpus.empty()) {
      for (const Tenant& tenant : tenants) add_gpus_of(tenant, selection.gpus);
    }
    selection.gpus = narrow(selection, selection.gpus, hash_of(seed, i), "GPUs");
    selection.index = selection.count = std::nullopt;
  }
  return faults;
}

void slow_down(std::vector<Job>& jobs, const Faults& faults, Notes& notes) {
  for (const SlowGpus& fault : faults.slow_gpus) {
    const std::vector<GpuId>& gpus = fault.selection.gpus;
    bool is_felt = false;
    for (Job& job : jobs) {
      for (int rank = 0; rank < job.program.ranks(); ++rank) {
        if (!std::ranges::binary_search(gpus, job.placement.gpu_of(rank))) continue;
        job.slowdowns.push_back({rank, fault.factor, fault.spell});
        is_felt = true;
      }
    }
    if (!is_felt) notes.warn("no job runs on the GPUs of this fault: " + fault_line(fault));
  }
}

Topology damaged(const Topology& topology, const Faults& faults, std::uint64_t seed) {
  if (faults.fabric.empty()) return topology;
  const Topology built = in_condition(topology, {});
  const PartFinder finder(built);
  LinkFaults on_links{.reroute_delay = faults.reroute_delay, .timeout = faults.timeout};
  for (const FabricFault& fault : faults.fabric) {
    // Two faults that draw from the same parts draw apart, unless they are the same fault.
    const Impairment& trouble = fault.trouble;
    const std::uint64_t draw = hash_of(seed, trouble.ailment, trouble.spell.from.count(),
                                       std::llround(1e6 * (trouble.rate_share + trouble.loss)));
    on_links.faults.push_back({trouble, finder.links_of(fault, draw)});
  }
  return with_faults(built, std::move(on_links));
}

}  // namespace astra
