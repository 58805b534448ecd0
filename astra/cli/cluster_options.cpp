#include "astra/cli/cluster_options.h"

#include "astra/cli/network_options.h"
#include "network/faults/faults.h"

namespace astra {

OptionGroup cluster_options(bool with_jobs) {
  OptionGroup group{
      "Faults and neighbours",
      {{"faults", "FILE", "slow GPUs, and links, NICs and switches that are slow or fail; or none"},
       {"placement", "NAME", "packed (the default), rail, spread, random, or hosts such as 0-3,8"},
       {"rank-order", "ORDER", "what varies fastest along the GPUs (default: tp-cp-dp-pp)"}}};
  if (with_jobs) {
    group.options.push_back({"jobs", "FILE", "several jobs on one fabric, in place of -w or -m"});
  }
  return group;
}

Settings read_job_settings(const Arguments& arguments, Settings defaults, Console& console) {
  Settings settings = read_settings(arguments, std::move(defaults), console);
  settings.jitter = arguments.number("jitter", 0, 1).value_or(0);
  if (same_name(arguments.text("schedule").value_or(""), kFormula)) {
    refuse_with(arguments, "--schedule formula", cluster_options(false));
  }
  if (const auto path = arguments.text("faults"); path && !same_name(*path, "none")) {
    settings.faults = std::make_shared<const Faults>(read_faults(read_text_file(*path)));
  }
  if (const auto text = arguments.text("placement")) settings.placement = parse_placement(*text);
  if (const auto text = arguments.text("rank-order")) {
    settings.placement.order = parse_rank_order(*text);
  }
  return settings;
}

}  // namespace astra
