#include <ostream>

#include "astra/cli/cluster_options.h"
#include "astra/cli/goodput_options.h"
#include "astra/cli/network_options.h"
#include "astra/tools/run/jobs/sharing_report.h"
#include "system/collective/nccl/forced_rings.h"

namespace astra {

void run_shared_cluster(const Arguments& arguments, Console& console) {
  Notes& notes = console.notes();
  const OutputFolder folder(arguments);
  folder.check_writable();
  refuse_with(arguments, "--jobs",
              {"trace", "tables", "ranks", "export-chakra", "busbw", "nv", "nic", "g_p_s", "n_p_s",
               "g_type"});
  refuse_with(arguments, "--jobs", reliability_options(true));
  const Topology topology = read_cluster(arguments, notes);
  const std::vector<ClusterJob> jobs = read_cluster_jobs(arguments, topology, notes);
  const Settings settings = read_job_settings(arguments, {}, console);
  Sharing sharing = study_sharing(jobs, topology, settings, notes);
  warn_of_unused_rings(settings.forced_rings, notes);
  if (arguments.has("explain")) {
    console.begin("trying what-ifs");
    sharing.what_ifs = try_sharing_what_ifs(jobs, sharing, topology, settings);
  }

  const SharingReport report{jobs, sharing, topology, settings, notes};
  const std::string json = sharing_json(report);
  std::vector<OutputFile> files =
      recorded_files(sharing.jobs[0].together.network, settings.recording);
  files.push_back({"jobs.json", json});
  files.push_back({"iterations.csv", iterations_csv(report)});
  files.push_back({"report.html", sharing_page(report)});
  const std::string written = folder.write(files);
  console.flush_warnings();
  console.out() << (arguments.has("json") ? json : sharing_table(report) + written);
}

}  // namespace astra
