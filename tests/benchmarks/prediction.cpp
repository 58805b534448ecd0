// How long a prediction of Llama 3 70B takes in process. See docs/methods/benchmarks.md.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "astra/api/job_runs.h"
#include "astra/presets/models.h"
#include "astra/presets/presets.h"
#include "astra/run/collective_time_cache.h"
#include "system/core/hash.h"
#include "workload/training/plan_check.h"

namespace astra {
namespace {

/// The model on a rail-optimized cluster of H100s, with every preset read.
class Case {
 public:
  explicit Case(std::int64_t gpus, std::string backend = "analytical")
      : model_(find_model("llama3-70b", notes_)),
        topology_(read_topology(
            {"cluster.json",
             fmt::format(R"({{"fabric": "rail-optimized", "gpu": "H100", "gpus": {}}})", gpus)},
            gpu_catalog(), notes_)),
        platform_(platform_for(topology_.gpu, std::string(kDefaultStack), "nccl")),
        settings_{.backend = std::move(backend)} {}

  TrainingPlan plan() const {
    TrainingPlan plan{.gpus = topology_.shape.gpus,
                      .tp = 8,
                      .pp = 4,
                      .sequence = 8192,
                      .global_batch = 512,
                      .sharding = Sharding::kOptimizer,
                      .sequence_parallel = true};
    plan.set_overlap(true);
    return plan;
  }

  /// Every legal plan on a grid of the main choices, whether it fits in memory or not.
  std::vector<TrainingPlan> plans() const {
    std::vector<TrainingPlan> plans = {plan()};
    vary(plans, &TrainingPlan::tp, {1, 2, 4, 8});
    vary(plans, &TrainingPlan::pp, {1, 2, 4, 8, 16});
    vary(plans, &TrainingPlan::chunks, {1, 2, 4, 5, 10, 20});
    vary(plans, &TrainingPlan::cp, {1, 2, 4, 8});
    vary(plans, &TrainingPlan::micro_batch, {1, 2, 4});
    vary(plans, &TrainingPlan::sharding,
         {Sharding::kNone, Sharding::kOptimizer, Sharding::kParameters});
    vary(plans, &TrainingPlan::recompute, {Recompute::none(), Recompute::full()});
    std::erase_if(plans, [&](const TrainingPlan& plan) { return !is_legal(model_, plan); });
    return plans;
  }

  void keep_prices() { settings_.prices = &prices_.emplace(topology_, platform_.library); }

  Time predict(const TrainingPlan& plan) {
    return astra::predict(model_, plan, topology_, platform_, settings_, notes_)
        .outcome.result.total;
  }

 private:
  template <class Value>
  static void vary(std::vector<TrainingPlan>& plans, Value TrainingPlan::*choice,
                   std::initializer_list<Value> values) {
    for (const TrainingPlan& plan : std::exchange(plans, {})) {
      for (const Value& value : values) plans.emplace_back(plan).*choice = value;
    }
  }

  Notes notes_;
  Model model_;
  Topology topology_;
  Platform platform_;
  std::optional<CollectiveTimeCache> prices_;
  Settings settings_;
};

void one_plan(benchmark::State& state, bool keeps_prices) {
  Case job(state.range());
  if (keeps_prices) job.keep_prices();
  const TrainingPlan plan = job.plan();
  while (state.KeepRunning()) benchmark::DoNotOptimize(job.predict(plan));
}

/// At TP 4, gradients cross NVLink too, and the TP collectives beside them cannot be fused.
void on_flow(benchmark::State& state) {
  Case job(1024, "flow");
  TrainingPlan plan = job.plan();
  plan.tp = static_cast<int>(state.range());
  while (state.KeepRunning()) benchmark::DoNotOptimize(job.predict(plan));
}

/// Each pass over the plans starts with no prices.
void all_plans(benchmark::State& state) {
  Case job(state.range());
  const std::vector<TrainingPlan> plans = job.plans();
  std::uint64_t digest = 0;
  while (state.KeepRunningBatch(std::ssize(plans))) {
    job.keep_prices();
    digest = 0;
    for (const TrainingPlan& plan : plans) digest = hash_of(digest, job.predict(plan).count());
  }
  // Tuning must leave this as it is.
  state.SetLabel(fmt::format("{} plans; times {:016x}", plans.size(), digest));
  state.SetItemsProcessed(state.iterations());
}

BENCHMARK_CAPTURE(one_plan, cold, false)->Arg(128)->Arg(1024)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(one_plan, warm, true)->Arg(128)->Arg(1024)->Unit(benchmark::kMicrosecond);
BENCHMARK(all_plans)->Arg(1024)->Unit(benchmark::kMicrosecond);
BENCHMARK(on_flow)->ArgName("tp")->Arg(8)->Arg(4)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace astra

BENCHMARK_MAIN();
