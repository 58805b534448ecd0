#include "astra/cli/goodput_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "astra/cli/network_options.h"
#include "astra/job/tokens.h"
#include "astra/job/user_job.h"
#include "astra/tools/compare/reports.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

Reliability reliability_from(const Arguments& arguments, Notes& notes) {
  const std::string path = arguments.text("reliability").value_or("default");
  Reliability reliability =
      same_name(path, "default") ? default_reliability() : read_reliability(read_text_file(path));
  for (const ReliabilitySetting& setting : reliability_settings()) {
    const std::string name(setting.name);
    if (const auto text = arguments.text(name)) {
      setting.read(reliability, *text, "--" + name);
      reliability.given.push_back(setting.name);
    }
  }
  for (const std::string_view name :
       {"checkpoint-size", "storage-bandwidth", "gpu-write-bandwidth"}) {
    if (reliability.checkpoint_time && std::ranges::count(reliability.given, name) > 0) {
      notes.warn(fmt::format("{} has no effect, since checkpoint-time is given", name));
    }
  }
  return reliability;
}

RunLength length_from(const Arguments& arguments) {
  RunLength length;
  if (const auto text = arguments.text("tokens")) length.tokens = parse_tokens(*text, "--tokens");
  if (const auto text = arguments.text("iterations")) {
    length.iterations =
        static_cast<double>(parse_integer(*text, 1, 10'000'000'000'000, "--iterations"));
  }
  if (const auto days = arguments.number("days", 1e-6, 1e6)) length.span = Seconds::of_days(*days);
  if ((length.tokens && (length.iterations || length.span)) || (length.iterations && length.span)) {
    throw InputError("--tokens, --iterations and --days each give the run's length; keep one");
  }
  if (const auto text = arguments.text("iteration-tokens")) {
    length.iteration_tokens = parse_tokens(*text, "--iteration-tokens");
  }
  return length;
}

}  // namespace

OptionGroup reliability_options(bool with_days) {
  OptionGroup group{"The whole run, with failures and checkpoints",
                    {{"reliability", "FILE",
                      "default, or a JSON or YAML file of the settings from --gpu-mtbf on"},
                     {"iterations", "N", "the run's length, in place of --tokens"}}};
  if (with_days) group.options.push_back({"days", "D", "or its days if no time were lost"});
  group.options.push_back({"trials", "N", "runs to simulate (default: 2000)"});
  for (const ReliabilitySetting& setting : reliability_settings()) {
    group.options.push_back({setting.name, setting.value, setting.help});
  }
  return group;
}

GoodputRequest read_goodput_request(const Arguments& arguments, Console& console) {
  GoodputRequest request{reliability_from(arguments, console.notes()),
                         length_from(arguments),
                         arguments.integer("trials", 1, 1'000'000),
                         {read_seed(arguments).value_or(0), read_threads(arguments).value_or(0),
                          [&console](double share) { console.progress(share); }}};
  if (!arguments.has("model")) check_without_model(request.reliability, request.length);
  return request;
}

std::optional<GoodputRequest> goodput_if_asked(const Arguments& arguments, Console& console) {
  const auto is_given = [&](const Option& option) {
    return arguments.has(std::string(option.name));
  };
  if (std::ranges::none_of(reliability_options(true).options, is_given)) return std::nullopt;
  return read_goodput_request(arguments, console);
}

TimedJob timed_job(const UserJob& job, Seconds iteration, int gpus, const Topology* topology) {
  const ModelJob* model = job.model();
  return {iteration, gpus, topology, model, model != nullptr ? &model->plan : nullptr};
}

std::optional<Goodput> goodput_of_run(const std::optional<GoodputRequest>& request,
                                      const TimedJob& job, Console& console) {
  if (!request) return std::nullopt;
  console.begin("running trials");
  std::optional<Goodput> goodput = goodput_or_warning(job, *request, "", console.notes());
  if (goodput) add_curve(*goodput, *request);
  return goodput;
}

void add_goodputs(Comparison& comparison, const GoodputRequest& request, Console& console) {
  for (std::size_t i = 0; i < comparison.variants.size(); ++i) {
    const Variant& variant = comparison.variants[i];
    const VariantResult& result = comparison.results[i];
    console.begin("running trials");
    comparison.goodputs.push_back(goodput_or_warning(
        timed_job(variant.job, Seconds(result.total().mean), result.gpus, &variant.topology),
        request, variant.name, console.notes()));
  }
}

}  // namespace astra
