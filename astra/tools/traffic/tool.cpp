#include "astra/tools/traffic/tool.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "astra/run/backends.h"
#include "astra/run/traffic.h"

namespace astra {
namespace {

std::vector<Flow> chosen_flows(const TrafficRequest& request, const ClusterShape& cluster,
                               std::uint64_t seed) {
  const std::array given{request.flows.given(), request.incast.given(),
                         request.permutation.given()};
  if (std::ranges::count(given, true) != 1) {
    throw InputError(
        "say which traffic to run with one of --flows FILE, --incast N and --permutation");
  }
  if (const auto path = request.flows.get()) return read_flows(read_text_file(*path), cluster.gpus);
  const Bytes size = request.size.value();
  if (size.is_zero()) {
    throw InputError("--size is 0, which moves nothing; give a size such as 16MiB");
  }
  const auto senders = request.incast.get();
  return senders ? incast(cluster, *senders, size) : permutation(cluster.gpus, size, seed);
}

}  // namespace

TrafficResult run_tool(const TrafficRequest& request, Context& context) {
  TrafficResult result{read_cluster(request.network, context.notes),
                       read_settings(request.network, context, {.profile = "ideal"})};
  auto& [topology, settings, log] = result;
  if (!backend_kind(settings.backend).models_contention) {
    context.notes.warn(
        fmt::format("the {} backend times each flow alone; use {} to see them contend",
                    settings.backend, first_backend_that(&BackendKind::models_contention).name));
  }
  log = run_flows(chosen_flows(request, topology.shape, settings.seed), topology, settings,
                  context.notes);
  return result;
}

}  // namespace astra
