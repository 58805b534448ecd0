#include <nlohmann/json.hpp>

#include "astra/job/model_job.h"
#include "astra/presets/models.h"
#include "astra/presets/profile_file.h"
#include "tests/support.h"

namespace astra::test {
namespace {

/// Two layers of Qwen3-30B-A3B on one node, whose kernels are short beside their launches.
struct HostTrial {
  HostTrial() {
    Notes notes;
    job = {find_model("qwen3-30b-a3b", notes),
           platform_for(cluster.gpu, "megatron-bridge", "ideal")};
    job.model.layers = 2;
    job.plan = {.gpus = 8, .ep = 8, .sequence = 512, .global_batch = 8};
  }

  LayerWork layer() const {
    return ModelWork(training_of(job, job.plan, cluster.shape))[LayerKind::kExpertLayer];
  }
  Ledger ledger() const {
    Notes notes;
    return predict(job.model, job.plan, cluster, job.platform, ideal("analytical"), notes,
                   job.measured)
        .outcome.result.summary();
  }

  Topology cluster = plain_cluster("rail-optimized", 8);
  ModelJob job;
};

Time sum_over(const Actions& actions, Time Action::*part) {
  Time sum;
  for (const Action& action : actions) sum += action.*part;
  return sum;
}

Time host_time(const LayerWork& layer) {
  return sum_over(layer.forward, &Action::launch) + sum_over(layer.backward, &Action::launch);
}

TEST(Host, ASlowerHostCostsTimeThatIsNotCompute) {
  HostTrial trial;
  const Ledger quick = trial.ledger();
  trial.job.platform.stack.launch_us *= 4;
  const Ledger slow = trial.ledger();
  EXPECT_EQ(slow[Cause::kCompute], quick[Cause::kCompute]);
  EXPECT_GT(slow.total(), quick.total());
  EXPECT_GE(slow.total(), host_time(trial.layer()) * 2);
}

TEST(Host, EachWiderScopeOfGraphsLaunchesLessAndAFullOneNothing) {
  HostTrial trial;
  const LayerWork eager = trial.layer();
  Time before = host_time(eager);
  for (const char* scope : {"moe_router", "attn+moe_router+moe_preprocess", "layers", "full"}) {
    trial.job.plan.graphs = parse_graph_scope(scope);
    const LayerWork layer = trial.layer();
    EXPECT_LT(host_time(layer), before) << scope;
    before = host_time(layer);
    EXPECT_EQ(parse_graph_scope(graph_scope_text(trial.job.plan.graphs)), trial.job.plan.graphs);
  }
  EXPECT_EQ(before, Time());
  EXPECT_THAT(refusal([] { parse_graph_scope("atn"); }), HasSubstr("attn"));
}

TEST(Host, AQuickerHostNeverCostsTime) {
  HostTrial trial;
  trial.cluster = plain_cluster("rail-optimized", 16);
  trial.job.plan = {.gpus = 16, .ep = 16, .sequence = 4096, .global_batch = 16};
  trial.job.platform.stack.module_us = 0;
  Time quicker;
  for (const double launch_us : {5, 10, 20, 40, 60, 90, 140, 200}) {
    trial.job.platform.stack.launch_us = launch_us;
    const Time total = trial.ledger().total();
    EXPECT_GE(total, quicker) << launch_us;
    quicker = total;
  }
}

TEST(Host, OneMeasuredOperatorLeavesTheOthersAndTheLaunchesAlone) {
  HostTrial trial;
  const Ledger modelled = trial.ledger();
  Time norm;
  for (const Action& action : trial.layer().forward) {
    if (action.op == Operator::kMlpNorm) norm += action.compute;
  }
  trial.job.measured[Operator::kMlpNorm] = {norm};
  EXPECT_EQ(trial.ledger().total(), modelled.total());
}

TEST(Host, AFasterLinkNeverCostsTimeNorAddsCompute) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    Dice dice(seed);
    HostTrial trial;
    trial.job.plan = trial.job.platform.stack.defaults;
    TrainingPlan& plan = trial.job.plan;
    plan.gpus = plan.global_batch = 16;
    plan.tp = dice.among({1, 2, 4});
    plan.ep = dice.among({1, 4, 16});
    plan.sequence = dice.among({512, 8192});
    plan.sharding = static_cast<Sharding>(dice.between(0, 3));
    std::optional<Ledger> slower;
    for (const std::string rate : {"100", "400", "800", "1600"}) {
      trial.cluster = topology(R"({"fabric": "rail-optimized", "gpu": "H100", "gpus": 16,
                                   "nic": {"bandwidth": ")" +
                               rate + R"(Gbps"}})");
      const Ledger ledger = trial.ledger();
      if (slower) {
        EXPECT_LE(ledger.total(), slower->total()) << seed << ' ' << rate;
        EXPECT_LE(ledger[Cause::kCompute] / (*slower)[Cause::kCompute], 1.02)
            << seed << ' ' << rate;
      }
      slower = ledger;
    }
  }
}

TEST(Host, AProfileOfLaunchesAloneHoldsAllTheHostsTime) {
  Stack stack = find_stack("nemo");
  read_profile_file({"old.json", R"({"schema": 2, "stacks": {"nemo": {"launch_us": 90}}})"})
      .apply(stack);
  EXPECT_EQ(stack.launch_us, 90);
  EXPECT_EQ(stack.module_us, 0);
}

TEST(Releases, ABareNameIsTheNewestAndAnOlderOneCostsMore) {
  const Stack newest = find_stack("megatron-bridge");
  EXPECT_EQ(newest.overhead(), 1);
  EXPECT_EQ(find_stack("megatron-bridge@99.01").overhead(), 1);
  const double years = release_date(newest.release).value() - (2025 + 11 / 12.0);
  for (const char* name :
       {"megatron-bridge@25.11", "megatron-bridge@dev-2025.11", "megatron-bridge@25.11.01"}) {
    EXPECT_NEAR(find_stack(name).overhead(), 1 + years * newest.yearly_gain, 1e-9) << name;
  }
  EXPECT_THAT(refusal([] { find_stack("megatron-bridge@new"); }), HasSubstr("year and month"));
  EXPECT_THAT(refusal([] { find_stack("fsdp@25.11"); }), HasSubstr("bare name"));
}

TEST(RecomputeModules, MegatronsMlpIsOnlyTheDenseOne) {
  const Recompute theirs = parse_recompute("mla_up_proj+mlp");
  EXPECT_EQ(theirs, Recompute().with(Module::kLatentUp).with(Module::kDenseMlp));
  EXPECT_FALSE(parse_megatron_modules("mlp").covers(Module::kExperts));
  EXPECT_TRUE(parse_recompute("mlp").covers(Module::kExpertActivation));
  EXPECT_EQ(parse_recompute(recompute_text(theirs)), theirs);
  EXPECT_EQ(megatron_modules(theirs, true, true), " mla_up_proj mlp");
}

TEST(RecomputeModules, EachRunsItsOwnOperatorsAgainAndKeepsLess) {
  HostTrial trial;
  const LayerWork plain = trial.layer();
  for (const auto& [name, op] : {std::pair{"moe_act", Operator::kExpertActivation},
                                 {"core_attn", Operator::kCoreAttention}}) {
    trial.job.plan.recompute = parse_megatron_modules(name);
    const LayerWork layer = trial.layer();
    Time again;
    for (const Action& action : plain.forward) {
      if (action.op == op) again += action.compute;
    }
    EXPECT_EQ(compute_of(layer.backward), compute_of(plain.backward) + again) << name;
    EXPECT_EQ(layer.kept + layer.recomputed, plain.kept) << name;
  }
  trial.job.plan.recompute = parse_megatron_modules("moe");
  EXPECT_LT(trial.layer().kept, plain.kept / 2);
}

}  // namespace
}  // namespace astra::test
