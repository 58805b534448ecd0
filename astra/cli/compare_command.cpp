#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <ostream>

#include "astra/cli/cluster_options.h"
#include "astra/cli/commands.h"
#include "astra/cli/goodput_options.h"
#include "astra/cli/job_options.h"
#include "astra/cli/model_options.h"
#include "astra/cli/network_options.h"
#include "astra/tools/compare/reports.h"
#include "system/collective/nccl/forced_rings.h"

namespace astra {
namespace {

constexpr std::string_view kCompareUsage =
    R"(Runs one job on several topologies or backends, and shows the breakdowns side by side.

Usage: simai compare (-w WORKLOAD | -m MODEL ...) -n TOPOLOGY -n TOPOLOGY ... [options]
       simai compare (-w WORKLOAD | -m MODEL ...) -n TOPOLOGY --backend analytical,flow,packet
       simai compare (-w WORKLOAD | -m MODEL ...) -n TOPOLOGY --faults none,FILE
       simai compare --jobs FILE -n TOPOLOGY -n TOPOLOGY ...

-n, --backend, --routing, --cc, --faults, --placement and --rank-order take lists, and every
combination is run.
)";

constexpr std::size_t kMostVariants = 64;
constexpr int kDefaultSeeds = 5;

/// A command line with one value for each list.
struct Combination {
  Arguments arguments;
  std::vector<std::string> names;
};

/// Repeats of an option, each a list unless it is a file's whole name.
std::vector<std::string> listed(const Arguments& arguments, const std::string& name) {
  std::vector<std::string> values;
  for (const std::string& given : arguments.texts(name)) {
    if (std::error_code ignored; std::filesystem::exists(given, ignored)) {
      values.push_back(given);
      continue;
    }
    for (std::size_t from = 0, end = 0; end != std::string::npos; from = end + 1) {
      end = given.find(',', from);
      values.emplace_back(trim(std::string_view(given).substr(from, end - from)));
    }
  }
  return values;
}

/// Commas also part the hosts of one placement.
std::vector<std::string> listed_placements(const Arguments& arguments) {
  std::vector<std::string> values;
  for (const std::string& given : arguments.texts("placement")) {
    if (given.find_first_of("0123456789") != std::string::npos) {
      values.push_back(given);
    } else {
      std::ranges::move(listed(arguments.with("placement", given), "placement"),
                        std::back_inserter(values));
    }
  }
  return values;
}

bool runs_on(const Arguments& arguments, std::string_view backend) {
  const char* usual = arguments.has("config") ? "packet" : "flow";
  return same_name(arguments.text("backend").value_or(usual), backend);
}

/// Multiplies the combinations by an option's `values`. If it is for one `backend`, the others go
/// without it.
void expand(std::vector<Combination>& all, const std::string& option,
            const std::vector<std::string>& values, std::string_view backend = "") {
  const auto takes_it = [&](const Combination& one) {
    return backend.empty() || runs_on(one.arguments, backend);
  };
  if (values.empty() || std::ranges::none_of(all, takes_it)) return;
  std::vector<Combination> more;
  for (const Combination& one : all) {
    if (!takes_it(one)) {
      more.push_back({one.arguments.with(option, std::nullopt), one.names});
      continue;
    }
    for (const std::string& value : values) {
      more.push_back({one.arguments.with(option, value), one.names});
      if (values.size() > 1 || option == "topology") {
        more.back().names.push_back(option == "faults" && same_name(value, "none") ? "no faults"
                                                                                   : value);
      }
    }
    if (more.size() > kMostVariants) {
      throw InputError(
          fmt::format("that is more than {} combinations; shorten a list", kMostVariants));
    }
  }
  all = std::move(more);
}

std::vector<Variant> read_variants(const Arguments& arguments, Console& console) {
  std::vector<std::string> topologies = listed(arguments, "topology");
  topologies.insert(topologies.end(), arguments.operands().begin(), arguments.operands().end());
  std::vector<Combination> all{{arguments, {}}};
  expand(all, "topology", topologies);
  expand(all, "backend", listed(arguments, "backend"));
  expand(all, "routing", listed(arguments, "routing"));
  expand(all, "cc", listed(arguments, "cc"), "packet");
  expand(all, "ns3", arguments.texts("ns3"), "ns3");
  expand(all, "faults", listed(arguments, "faults"));
  expand(all, "placement", listed_placements(arguments));
  expand(all, "rank-order", listed(arguments, "rank-order"));

  std::vector<Variant> variants;
  for (const auto& [chosen, names] : all) {
    Variant variant{.name = fmt::format("{}", fmt::join(names, ", ")),
                    .topology = read_cluster(chosen, console.notes())};
    if (chosen.has("jobs")) {
      variant.sharers = read_cluster_jobs(chosen, variant.topology, console.notes());
    } else {
      variant.job = read_user_job(chosen, variant.topology, console.notes());
    }
    variant.settings = read_job_settings(chosen, {}, console);
    variants.push_back(std::move(variant));
  }
  return variants;
}

void do_compare(const Arguments& arguments, Console& console) {
  const OutputFolder folder(arguments);
  folder.check_writable();
  if (arguments.has("jobs")) refuse_with(arguments, "--jobs", reliability_options(false));
  const std::optional<GoodputRequest> whole_run = goodput_if_asked(arguments, console);
  const std::vector<Variant> variants = read_variants(arguments, console);
  Comparison comparison{job_by_job(variants), {}, console.notes()};
  comparison.jobs = comparison.variants.size() / variants.size();
  comparison.results =
      compare(variants, arguments.integer("seeds", 1, 10'000).value_or(kDefaultSeeds),
              read_threads(arguments).value_or(0), console.notes(),
              [&](double share) { console.progress(share); });
  if (whole_run) add_goodputs(comparison, *whole_run, console);
  warn_of_unused_rings(comparison.variants[0].settings.forced_rings, console.notes());
  const std::string json = comparison_json(comparison);
  const std::string written = folder.write({{"compare.csv", comparison_csv(comparison)},
                                            {"compare.json", json},
                                            {"report.html", comparison_page(comparison)}});
  console.flush_warnings();
  console.out() << (arguments.has("json") ? json : comparison_table(comparison) + written);
}

}  // namespace

Command compare_command() {
  OptionGroup network = simulation_options("runs at a time (default: all cores)");
  for (Option& option : network.options) {
    if (option.name == "topology,n") option.value = "FILE...";
    if (option.name == "backend" || option.name == "routing" || option.name == "cc")
      option.value = "NAME...";
  }
  network.options.push_back({"seeds", "N", "runs of each, from --seed upwards (default: 5)"});
  OptionGroup cluster = cluster_options(true);
  for (Option& option : cluster.options) {
    if (option.name != "jobs") option.value = option.name == "faults" ? "FILE..." : "NAME...";
  }
  return {kCompareUsage,
          {network,
           cluster,
           reliability_options(false),
           job_options(),
           model_options(),
           plan_options(),
           {"Overlap ratios", overlap_ratio_options()},
           OutputFolder::options()},
          do_compare,
          kMostVariants};
}

}  // namespace astra
