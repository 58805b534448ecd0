#include "astra/cli/sweep_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "astra/cli/goodput_options.h"
#include "astra/cli/model_options.h"
#include "astra/cli/network_options.h"
#include "astra/report/text/text_output.h"
#include "astra/tools/sweep/search/trial.h"
#include "configs/presets.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

/// Those that mean to a sweep what they mean to one run.
std::vector<OptionGroup> shared_options() {
  OptionGroup model = model_options();
  model.options.push_back({"gpus,g", "N", "the job's GPUs (default: the topology's)"});
  model.options.push_back({"compute-scale", "F", "multiplies the compute times"});
  return {model, without(network_options(), {"topology", "backend", "threads", "rings"}),
          unrecorded_packet_options()};
}

OptionGroup axis_options() {
  return {"Axes: one value, or a list such as 4,8 (default: all that a planner would consider)",
          {{"tp", "LIST", "tensor parallelism"},
           {"pp", "LIST", "pipeline stages"},
           {"vpp", "LIST", "interleaved chunks a stage"},
           {"cp", "LIST", "context parallelism"},
           {"ep", "LIST", "expert parallelism"},
           {"micro-batch", "LIST", "sequences in a pass"},
           {"sharding", "LIST", "none, zero1, zero2, zero3"},
           {"recompute", "LIST", "none, selective, full, or modules joined as in norm+mlp"},
           {"schedule", "LIST", "1f1b, interleaved, zero-bubble, dualpipe, gpipe"}}};
}

OptionGroup rerun_options() {
  return {"Reruns",
          {{"confirm", "N", "rerun this many of a cluster's best plans (default: 6)"},
           {"backend", "NAME", "of the reruns: flow (the default), packet or ns3"}}};
}

/// Those that the trials depend on, and --confirm.
std::vector<OptionGroup> trial_options() {
  std::vector<OptionGroup> groups = shared_options();
  groups.insert(groups.begin() + 1, {axis_options(), rerun_options()});
  return groups;
}

/// Those that say what is to be swept, wherever it runs. A study may give them.
std::vector<OptionGroup> task_options() {
  std::vector<OptionGroup> groups = trial_options();
  groups.push_back(reliability_options(false));
  return groups;
}

/// The given options of `groups`, one word for each name and each value.
std::vector<std::string> words_of(const Arguments& arguments,
                                  const std::vector<OptionGroup>& groups) {
  std::vector<std::string> words;
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      const std::string name(option.long_name());
      const auto value = arguments.text(name);
      if (!value) continue;
      words.push_back("--" + name);
      if (!option.value.empty()) words.push_back(*value);
    }
  }
  return words;
}

/// A study sets a switch to true or false; a command line has its name, or nothing.
std::string as_typed(const std::string& word) {
  for (const OptionGroup& group : task_options()) {
    for (const Option& option : group.options) {
      if (!option.value.empty()) continue;
      std::string flag = fmt::format("--{}", option.long_name());
      if (word == flag + "=true") return flag;
      if (word == flag + "=false") return "";
    }
  }
  return word;
}

/// Each value once, in the order given.
template <class Parse>
auto read_list(const Arguments& arguments, const std::string& name, const Parse& parse) {
  std::vector<decltype(parse(""))> values;
  const auto list = arguments.text(name);
  if (!list) return values;
  for (const std::string_view field : split_fields(*list, SIZE_MAX)) {
    const auto value = parse(field);
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
  if (values.empty()) {
    throw InputError(fmt::format("--{} lists nothing; give a value, or leave it out", name));
  }
  return values;
}

}  // namespace

std::vector<OptionGroup> sweep_options() {
  std::vector<OptionGroup> groups = task_options();
  groups.insert(groups.begin(),
                {"Sweep",
                 {kTopologyOption,
                  {"study", "FILE", "in place of -n: a job and many clusters, in JSON or YAML"},
                  {"threads,t", "N", "at most (default: one a core); the results are the same"},
                  {"top", "N", "plans to print (default: 10)"}}});
  groups.push_back(OutputFolder::options());
  return groups;
}

PlanSpace read_space(const Arguments& arguments) {
  PlanSpace space;
  for (const auto& axis : kCountAxes) {
    const std::string name(axis.name);
    space.*axis.value.values = read_list(arguments, name, [&](std::string_view text) {
      return static_cast<int>(parse_integer(text, 1, kMostGpus, "--" + name));
    });
  }
  space.sharding = read_list(arguments, "sharding", [](std::string_view text) {
    return choose(kShardings, text, "--sharding value");
  });
  space.recompute = read_list(arguments, "recompute",
                              [](std::string_view text) { return parse_recompute(text); });
  space.schedule = read_list(arguments, "schedule", [](std::string_view text) {
    return choose(kSchedules, text, "--schedule value");
  });
  return space;
}

Arguments with_study(const Arguments& arguments, const HardwareStudy& study) {
  std::vector<std::string> words = words_of(arguments, sweep_options());
  for (std::size_t i = 0; i < study.arguments.size(); ++i) {
    const std::string word = as_typed(study.arguments[i]);
    if (word.empty()) continue;
    try {
      const Arguments alone({word}, task_options());
      read_space(alone);
      if (!arguments.has(words_of(alone, task_options()).at(0).substr(2))) words.push_back(word);
    } catch (const InputError& error) {
      throw InputError(study.argument_places[i], error.what());
    }
  }
  return {std::move(words), sweep_options()};
}

std::string single_run_command(const Arguments& arguments, const std::string& topology,
                               const std::string& backend) {
  std::vector<OptionGroup> groups = shared_options();
  if (backend == "analytical") groups.back() = without(groups.back(), {"cc", "ns3"});
  std::string command = "simai -n " + shell_word(topology);
  for (const std::string& word : words_of(arguments, groups)) command += ' ' + shell_word(word);
  return command + " --backend " + backend;
}

std::uint64_t inputs_digest(const Arguments& arguments) {
  std::uint64_t sum = digest(SIMAI_VERSION);
  for (const Preset& preset : built_in_presets()) {
    if (preset.folder != "reliability") sum = digest(preset.text, sum);
  }
  // How many plans are rerun changes no trial.
  std::vector<OptionGroup> groups = trial_options();
  for (OptionGroup& group : groups) group = without(group, {"confirm"});
  for (const std::string& word : words_of(arguments, groups)) sum = digest(word, sum);
  for (const char* name : {"model", "stack", "profile", "transport", "config"}) {
    if (!arguments.has(name)) continue;
    std::filesystem::path path = *arguments.text(name);
    std::error_code no_file;
    if (is_directory(path, no_file)) path /= "config.json";
    if (is_regular_file(path, no_file)) sum = digest(read_text_file(path).text, sum);
  }
  return sum;
}

std::uint64_t ranking_digest(const Arguments& arguments) {
  std::uint64_t sum = 0;
  for (const std::string& word : words_of(arguments, {reliability_options(false)})) {
    sum = digest(word, sum);
  }
  const std::string path = arguments.text("reliability").value_or("default");
  return same_name(path, "default") ? sum : digest(read_text_file(path).text, sum);
}

}  // namespace astra
