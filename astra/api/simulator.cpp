#include "astra/api.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "astra/presets/models.h"
#include "astra/run/bench.h"
#include "astra/tools/run/reports/report.h"
#include "workload/text/aicb_workload.h"
#include "workload/trace/chakra/files.h"
#include "workload/trace/chakra/reader.h"

namespace astra {
namespace {

void require_of_caller(bool holds, const std::string& rule) {
  if (!holds) throw std::invalid_argument(rule);
}

double compute_scale_of(const UserJob& job) {
  if (const ModelJob* model = job.model()) return model->plan.compute_scale;
  if (const auto* trace = std::get_if<TraceJob>(&job.form)) return trace->compute_scale;
  return std::get<TextJob>(job.form).options.compute_scale;
}

}  // namespace

Simulator Simulator::from_file(const std::string& path) {
  Simulator simulator;
  simulator.topology = load_topology(path, simulator.notes);
  return simulator;
}

Simulator Simulator::from_text(const std::string& text) {
  Simulator simulator;
  simulator.topology = read_topology(decode_text("topology", text), gpu_catalog(), simulator.notes);
  return simulator;
}

UserJob Simulator::load_workload(const std::string& path) {
  if (chakra::names_trace(path)) {
    auto trace = std::make_shared<const chakra::Trace>(chakra::read_trace(path, {}, notes));
    return {trace->name, TraceJob{trace}};
  }
  TextJob job{read_workload_or_log(LineStream(path), {}, notes)};
  return {std::filesystem::path(path).filename().string(), std::move(job)};
}

ModelJob Simulator::load_model(const std::string& model, const std::string& stack) {
  ModelJob job{find_model(model, notes), platform_for(topology.gpu, stack, settings.profile)};
  job.plan = job.platform.stack.defaults;
  job.plan.gpus = topology.shape.gpus;
  return job;
}

Answer Simulator::run(const UserJob& job) {
  if (const ModelJob* model = job.model()) {
    const TrainingPlan& plan = model->plan;
    require_of_caller(
        std::min({plan.gpus, plan.tp, plan.pp, plan.chunks, plan.cp, plan.ep, plan.etp.value_or(1),
                  plan.sequence, plan.micro_batch, plan.global_batch}) >= 1,
        "a plan's degrees, batches and sequence are each 1 or more");
  }
  const JobRun done = run_user_job(job, topology, settings, notes);
  Answer answer{done.outcome().result};
  if (done.prediction() != nullptr) answer.prediction = *done.prediction();
  answer.summary_json = summary_json({.name = job.name,
                                      .workload = job.name,
                                      .compute_scale = compute_scale_of(job),
                                      .outcome = done.outcome(),
                                      .topology = &topology,
                                      .settings = settings,
                                      .notes = notes,
                                      .model = job.model(),
                                      .prediction = done.prediction()});
  return answer;
}

Answer Simulator::run(const ModelJob& job) { return run(UserJob{job.model.name, job}); }

NetworkLog Simulator::run(const std::vector<Flow>& flows) {
  for (const Flow& flow : flows) {
    const auto [low, high] = std::minmax(flow.source, flow.destination);
    require_of_caller(0 <= low && low < high && high < topology.shape.gpus && flow.size > Bytes() &&
                          flow.start >= Time(),
                      fmt::format("flow {} needs two different GPUs of the {}, a size above 0 and "
                                  "a start of 0 or later",
                                  &flow - flows.data(), topology.shape.gpus));
  }
  return run_flows(flows, topology, settings, notes);
}

Time Simulator::run(Collective collective, Bytes size, std::optional<int> gpus) {
  const int ranks = gpus.value_or(topology.shape.gpus);
  require_of_caller(ranks >= 1 && size >= Bytes(), "a collective needs a GPU, and a size from 0");
  if (is_empty(collective, size, ranks)) return {};
  return time_collective(collective, size, bench_communicator(collective, ranks, topology.shape),
                         ranks, topology, settings, notes);
}

void Simulator::add_algorithm(AddedAlgorithm algorithm) {
  require_of_caller(!algorithm.name.empty() && algorithm.applies && algorithm.lay_out,
                    "an added algorithm needs a name, `applies` and `lay_out`");
  const auto is_namesake = [&](const AddedAlgorithm& other) {
    return same_name(other.name, algorithm.name);
  };
  require_of_caller(!find_named(kAlgorithms, algorithm.name) &&
                        std::ranges::none_of(settings.added_algorithms, is_namesake),
                    fmt::format("an algorithm is called \"{}\" already", algorithm.name));
  settings.added_algorithms.push_back(std::move(algorithm));
}

void Simulator::add_congestion_control(const std::string& name, CongestionFactory factory) {
  require_of_caller(!name.empty() && factory,
                    "an added congestion control needs a name and a factory");
  CongestionSettings& congestion = topology.roce.congestion;
  require_of_caller(!find_named(kCongestionControls, name) && !congestion.added.contains(name),
                    fmt::format("a congestion control is called \"{}\" already", name));
  congestion.added[name] = std::move(factory);
  congestion.name = name;
}

}  // namespace astra
