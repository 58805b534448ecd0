#pragma once

#include <cstdint>
#include <vector>

#include "astra/job/placement.h"

namespace astra {

/// The groups of a job that belong on NVLink: TP, CP and EP, which communicate in every layer.
///
/// Each kind cuts the ranks into runs, such as TP x CP ranks for CP. A run is whole if it lies in
/// as few NVLink domains as could hold it. Consecutive GPUs keep it so only if its length divides
/// the domain's, or the reverse: EP 64 on racks of 72 takes 64 GPUs of each.
class NvlinkGroups {
 public:
  struct Run {
    Cause cause;
    int ranks;
  };

  NvlinkGroups(const Program& program, const ClusterShape& cluster);

  /// The narrowest kind of run that is not whole, or null.
  const Run* split_by(const Placement& placement) const;
  /// The most GPUs of each domain that keep every run whole, or 0 if no number does.
  int gpus_per_domain() const;
  /// How many of a domain's `free` GPUs, at most that many, hold only whole runs.
  int whole_part(int free) const;
  void drop_widest() { runs_.pop_back(); }

 private:
  bool is_whole(const Run& run, const Placement& placement) const;

  const ClusterShape& cluster_;
  int ranks_;
  std::vector<Run> runs_;  ///< The narrowest first.
};

/// Places a job that has the cluster to itself, and notes what became of its groups.
Placement place_alone(const Program& program, const PlacementRequest& request,
                      const ClusterShape& cluster, std::uint64_t seed, Notes& notes);

/// Says if GPUs were skipped to keep groups whole, and warns of groups that are split.
void note_alignment(const Program& program, const PlacementRequest& request,
                    const Placement& placement, const ClusterShape& cluster, Notes& notes);

}  // namespace astra
