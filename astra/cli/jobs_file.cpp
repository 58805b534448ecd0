#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "astra/cli/cluster_options.h"
#include "astra/cli/job_options.h"
#include "astra/cli/model_options.h"
#include "system/input/json_tree.h"
#include "system/input/yaml_input.h"

// A job's keys are the options of a single run, so both are read by the same code.

namespace astra {
namespace {

constexpr int kJobsSchema = 1;
constexpr std::size_t kMostJobs = 256;
constexpr int kMostJobIterations = 100'000;
constexpr Time kLatestStart = milliseconds(86'400'000);

OptionGroup options_of_a_job() {
  OptionGroup all{"", overlap_ratio_options()};
  for (const OptionGroup& group :
       {job_options(), model_options(), plan_options(), cluster_options(false)}) {
    for (const Option& option : group.options) {
      if (option.name != "jitter" && option.name != "faults" && option.name != "tokens") {
        all.options.push_back(option);
      }
    }
  }
  return all;
}

/// A file's name counts from the job file's folder. A model or a stack may be a preset instead.
std::string beside(const std::filesystem::path& folder, const Option& option, std::string text) {
  const std::filesystem::path path = folder / text;
  const bool may_be_file = option.long_name() == "model" || option.long_name() == "stack";
  std::error_code ignored;
  if (option.value == "FILE" || (may_be_file && std::filesystem::exists(path, ignored)))
    return path;
  return text;
}

Arguments arguments_of_job(const JsonValue& entry, const std::filesystem::path& folder,
                           Arguments arguments) {
  const OptionGroup group = options_of_a_job();
  std::vector<std::string_view> keys{"name", "start", "iterations"};
  for (const Option& option : group.options) keys.push_back(option.long_name());
  entry.allow_keys(keys);
  for (const Option& option : group.options) {
    const std::string name(option.long_name());
    const auto value = find_member(entry, name);
    if (!value) continue;
    if (option.value.empty()) {
      if (value->boolean()) arguments = arguments.with(name, "");
      continue;
    }
    std::vector<std::string> words;
    for (const JsonValue& item : entries_of(*value)) {
      words.push_back(item.text());
    }
    arguments =
        arguments.with(name, beside(folder, option, fmt::format("{}", fmt::join(words, ","))));
  }
  return arguments;
}

ClusterJob read_cluster_job(const JsonValue& entry, const Arguments& arguments,
                            const Topology& topology, Notes& notes) {
  if (!arguments.has("workload") && !arguments.has("model")) {
    entry.refuse(R"(this job does not say what it runs; add "workload" or "model")");
  }
  ClusterJob job;
  try {
    job.job = read_user_job(arguments, topology, notes);
    job.placement = parse_placement(arguments.text("placement").value_or("packed"));
    job.placement.order = parse_rank_order(arguments.text("rank-order").value_or(""));
  } catch (const InputError& error) {
    entry.refuse(error.what());
  }
  if (const auto name = entry.find("name")) job.job.name = name->text();
  if (const auto start = entry.find("start")) {
    job.start = start->time();
    if (job.start > kLatestStart) start->refuse("a job starts within a day; give an earlier time");
  }
  if (const auto count = entry.find("iterations")) {
    job.iterations = count->integer(1, kMostJobIterations);
  }
  return job;
}

}  // namespace

std::vector<ClusterJob> read_cluster_jobs(const Arguments& arguments, const Topology& topology,
                                          Notes& notes) {
  refuse_with(arguments, "--jobs", options_of_a_job());
  refuse_with(arguments, "--jobs", {"tokens"});
  const std::filesystem::path path = arguments.required("jobs", "--jobs FILE");
  const JsonValue root = parse_json_or_yaml(read_text_file(path));
  root.allow_schema(kJobsSchema);
  root.allow_keys({"schema", "jobs"});
  const JsonValue list = root["jobs"];
  const std::vector<JsonValue> entries = entries_of(*find_member(root, "jobs"));
  if (entries.empty() || entries.size() > kMostJobs) {
    list.refuse(fmt::format("this lists {} jobs; give 1 to {}", entries.size(), kMostJobs));
  }
  std::vector<ClusterJob> jobs;
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::any_of(
        jobs, [&](const ClusterJob& job) { return same_name(job.job.name, name); });
  };
  for (const JsonValue& entry : entries) {
    ClusterJob job = read_cluster_job(entry, arguments_of_job(entry, path.parent_path(), arguments),
                                      topology, notes);
    std::string& name = job.job.name;
    if (is_taken(name) && !entry.find("name")) name += fmt::format(" ({})", jobs.size() + 1);
    if (name.empty() || is_taken(name)) {
      entry.refuse(R"(each job needs a name of its own; change this one's "name")");
    }
    jobs.push_back(std::move(job));
  }
  return jobs;
}

}  // namespace astra
