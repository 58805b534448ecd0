#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "astra/measured/runs/aliases.h"
#include "astra/measured/runs/hardware.h"
#include "astra/measured/runs/rows.h"
#include "astra/measured/runs/training_cells.h"
#include "astra/presets/platform.h"
#include "astra/presets/presets.h"
#include "configs/presets.h"
#include "system/input/text/quantity.h"
#include "workload/schedule/traits.h"
#include "workload/training/experts/dispatcher.h"
#include "workload/training/experts/routing.h"
#include "workload/training/layout.h"
#include "workload/training/plan_check.h"
#include "workload/training/stack.h"

namespace astra {
namespace {

using Hint = TrainingCells::Hint;
constexpr auto kStackHints = std::to_array<Hint>({{"deepspeed", "megatron-deepspeed"},
                                                  {"neox", "megatron-deepspeed"},
                                                  {"bridge", "megatron-bridge"},
                                                  {"automodel", "automodel"},
                                                  {"nemo", "nemo"},
                                                  {"titan", "torchtitan"},
                                                  {"primus", "megatron-core"},
                                                  {"megatron", "megatron-core"},
                                                  {"fsdp", "fsdp"},
                                                  {"torch", "fsdp"}});
constexpr auto kDispatcherHints = std::to_array<Hint>({{"hybrid", "hybridep"},
                                                       {"deep", "deepep"},
                                                       {"flex", "deepep"},
                                                       {"gather", "allgather"},
                                                       {"", "alltoall"}});
constexpr auto kOptimizerHints = std::to_array<Hint>({{"muon", "muon"}, {"", "adam"}});
constexpr auto kShardingHints = std::to_array<Hint>({{"sdp", "zero3"},
                                                     {"3", "zero3"},
                                                     {"full", "zero3"},
                                                     {"hybrid", "hsdp"},
                                                     {"2", "zero2"},
                                                     {"grad", "zero2"},
                                                     {"ddp", "none"},
                                                     {"0", "none"},
                                                     {"no", "none"},
                                                     {"", "zero1"}});
constexpr auto kRecomputeHints = std::to_array<Hint>({{"sel", "selective"},
                                                      {"full", "full"},
                                                      {"uniform", "full"},
                                                      {"block", "full"},
                                                      {"layer", "full"},
                                                      {"checkpoint", "full"},
                                                      {"", "selective"}});
constexpr auto kExchangeHints =
    std::to_array<Hint>({{"a2a", "all-to-all"}, {"ulysses", "all-to-all"}, {"", "ring"}});
constexpr auto kScheduleHints = std::to_array<Hint>({{"interleav", "interleaved"}, {"", "1f1b"}});

/// The nearest batch that gives each rank whole micro-batches, and an interleaved pipeline whole
/// rounds. Time is nearly linear in the batch, so no other change to a plan costs less accuracy.
TrainingPlan with_whole_batch(TrainingPlan plan) {
  const std::int64_t dp = std::max<std::int64_t>(1, plan.gpus / plan.tp / plan.cp / plan.pp);
  const std::int64_t unit = dp * plan.micro_batch * (plan.chunks > 1 ? plan.pp : 1);
  const std::int64_t batch = std::max(unit, (plan.global_batch + unit / 2) / unit * unit);
  if (batch <= 2 * plan.global_batch) plan.global_batch = static_cast<int>(batch);
  return plan;
}

class TrainingRowReader : TrainingCells {
 public:
  using TrainingCells::TrainingCells;

  RunSetup run(const Topology* cluster) const {
    TrainingRun run{.model = read_model_columns(*this), .stack = with_release(stack())};
    const TrainingPlan given = plan(run.model, find_stack(run.stack).defaults);
    run.plan = legal(run.model, given);
    run.work_scale = static_cast<double>(given.tokens()) / run.plan.tokens();
    return {cluster != nullptr ? checked_for_room(*cluster, given.gpus, cells_.location())
                               : topology(given.gpus),
            std::move(run)};
  }

 private:
  Precision precision(Precision usual) const {
    const std::string_view text = cells_.text("precision");
    if (text.empty()) return usual;
    if (const auto known = find_named(kPrecisions, text)) return *known;
    const std::string_view nearest = nearest_precision(text);
    warn_unknown("precision", nearest);
    return choose(kPrecisions, nearest, "precision");
  }

  Recompute modules(std::string_view list) const {
    std::string known;
    for (const std::string_view name : split_names(list)) {
      try {
        parse_megatron_modules(name);
        known += fmt::format(" {}", name);
      } catch (const InputError&) {
        notes_.warn(fmt::format("recomputing {} is not modelled; leaving it out", in_quotes(name)));
      }
    }
    return known.empty() ? Recompute::none() : parse_megatron_modules(known);
  }

  /// Graphs without a scope are Transformer Engine's first kind, of whole layers.
  GraphScope graphs() const {
    const std::string_view kind = cells_.text("cuda_graphs");
    const std::string_view scope = cells_.text("graph_scope");
    if (kind.empty() || find_named(kSwitches, kind) == false) return {};
    const bool by_scope = same_name(kind, "partial") || find_named(kSwitches, kind);
    try {
      return parse_graph_scope(!by_scope ? kind : scope.empty() ? "layers" : scope);
    } catch (const InputError&) {
      warn_unknown(by_scope ? "graph_scope" : "cuda_graphs", "attn+mlp+moe_router");
      return {.attention = true, .mlp = true, .router = true};
    }
  }

  std::string with_release(std::string stack) const {
    const std::string_view release = cells_.text("release");
    if (release.empty() || find_stack(stack).release.empty()) return stack;
    if (release_date(release) && !names_json_file(release) &&
        release.find('@') == std::string_view::npos)
      return fmt::format("{}@{}", stack, release);
    warn_unknown("release", "the newest");
    return stack;
  }

  Recompute recompute(Recompute usual) const {
    const std::string_view text = cells_.text("recompute");
    if (const std::string_view list = cells_.text("recompute_modules");
        !list.empty() && !same_name(text, "full") && !same_name(text, "none")) {
      return modules(list);
    }
    if (!cells_.text("recompute_modules").empty())
      notes_.warn(fmt::format("recompute is {}, so recompute_modules is left out", text));
    if (text.empty()) return usual;
    if (const auto on = find_named(kSwitches, text)) {
      return *on ? Recompute::full() : Recompute::none();
    }
    try {
      return parse_recompute(text);
    } catch (const InputError&) {
      return parse_recompute(hinted("recompute", kRecomputeHints));
    }
  }

  std::string stack() const {
    const std::string_view text = cells_.text("stack");
    if (names_json_file(text)) return std::string(text);
    for (const Preset& preset : built_in_presets()) {
      if (preset.folder == "stacks" && same_name(preset.name, text))
        return std::string(preset.name);
    }
    const bool sharded = find_named(kShardings, cells_.text("sharding")) >= Sharding::kParameters;
    const std::string_view likely = sharded                         ? "fsdp"
                                    : flag("flash_attention", true) ? "megatron-core"
                                                                    : "megatron-lm";
    return std::string(hinted("stack", kStackHints, likely));
  }

  void read_degrees(TrainingPlan& plan) const {
    plan.tp = count("tp", kMostDegree).value_or(1);
    plan.pp = count("pp", kMostDegree).value_or(1);
    plan.chunks = count("vp", kMostDegree).value_or(1);
    plan.cp = count("cp", kMostDegree).value_or(1);
    plan.ep = count("ep", kMostDegree).value_or(1);
    plan.etp = count("etp", kMostDegree);
    const std::int64_t replica = std::int64_t{plan.tp} * plan.pp * plan.cp;
    const auto dp = count("dp", kMostGpus);
    plan.gpus = count_or_assume("gpus", kMostGpus, replica * dp.value_or(1));
    if (dp && replica * *dp != plan.gpus) {
      notes_.warn("dp is not gpus / (tp x pp x cp); going by those");
    }
    plan.sequence = count_or_assume("seq", kMostGpus, plan.sequence);
    plan.micro_batch = count_or_assume("micro_batch", kMostGpus, 1);
    plan.global_batch = count_or_assume("global_batch", kMostGpus,
                                        plan.gpus / replica * plan.pp * plan.micro_batch);
  }

  void read_experts(const Model& model, TrainingPlan& plan) const {
    read_choice("dispatcher", kDispatchers, kDispatcherHints, plan.dispatcher);
    plan.overlap_ep = flag("ep_overlap", false);
    plan.fused_experts = flag("fused_experts", false);
    plan.routing = usual_routing(model, flag("balanced_routing", true), flag("token_drop", false));
    // With one chunk a stage, only DualPipe overlaps a pipeline's expert traffic.
    if (plan.overlap_ep && plan.schedule == nullptr && plan.pp > 1 && plan.chunks == 1) {
      plan.schedule = dual_pipe;
      if (!is_legal(model, plan)) plan.schedule = nullptr;
      if (plan.schedule != nullptr) notes_.warn("schedule is not given; assuming dualpipe");
    }
    // DeepSeek's software, whose schedule that is, sends and keeps more in FP8 than Megatron does.
    const bool as_deepseek =
        traits_of(plan.chosen_schedule()).mirrored && plan.precision == Precision::kFp8Block;
    plan.fp8_dispatch = flag("fp8_dispatch", as_deepseek);
    plan.fp8_expert_gates = flag("fp8_gates", as_deepseek);
  }

  void read_layout(const Model& model, TrainingPlan& plan) const {
    const std::string_view text = cells_.text("pipeline_layout");
    if (text.empty()) return;
    try {
      set_layout(text, model, plan);
    } catch (const InputError& error) {
      notes_.warn(fmt::format("{}; cutting the model evenly", error.reason()));
    }
  }

  TrainingPlan plan(const Model& model, TrainingPlan plan) const {
    read_degrees(plan);
    plan.precision = precision(plan.precision);
    read_choice("sharding", kShardings, kShardingHints, plan.sharding);
    read_choice("cp_exchange", kContextExchanges, kExchangeHints, plan.context_exchange);
    read_choice("schedule", kSchedules, kScheduleHints, plan.schedule);
    plan.recompute = recompute(plan.recompute);
    plan.graphs = graphs();
    plan.fp8_attention = flag("fp8_attention", false);
    plan.sequence_parallel = flag("sequence_parallel", plan.sequence_parallel);
    plan.fused_attention = flag("flash_attention", plan.fused_attention);
    // A model two layers short of filling its stages was made so for the embedding and the loss.
    const int cuts = plan.pp * plan.chunks;
    const bool leaves_slots = model.layers % cuts != 0 && (model.layers + 2) % cuts == 0;
    read_layout(model, plan);
    plan.embedding_slot = plan.layout.empty() && flag("embedding_slot", leaves_slots);
    plan.loss_slot = plan.layout.empty() && flag("loss_slot", leaves_slots);
    read_choice("optimizer", kOptimizers, kOptimizerHints, plan.optimizer);
    plan.offloaded_layers = count("offload_layers", kMostDegree).value_or(0);
    if (model.experts) read_experts(model, plan);
    plan.expert_skew = cells_.number("expert_skew", 1, kMostDegree).value_or(plan.expert_skew);
    if (!cells_.text("overlap").empty()) plan.set_overlap(flag("overlap", true));
    return plan;
  }

  TrainingPlan legal(const Model& model, const TrainingPlan& given) const {
    const std::optional<std::string> fault = plan_fault(model, given);
    if (!fault) return given;
    const TrainingPlan rounded = with_whole_batch(given);
    TrainingPlan plan = is_legal(model, rounded) ? rounded : nearest_legal(model, given);
    notes_.warn(fmt::format(
        "{}; predicting tp {}, pp {}, vp {}, cp {}, ep {}, micro_batch {} and global_batch {}, "
        "scaled to the row's tokens",
        *fault, plan.tp, plan.pp, plan.chunks, plan.cp, plan.ep, plan.micro_batch,
        plan.global_batch));
    return plan;
  }

  Topology topology(int gpus) const {
    Hardware hardware{
        .gpu = std::string(cells_.text("gpu")),
        .fabric = fmt::format("{} {}", cells_.text("fabric"), cells_.text("transport")),
        .gpus = gpus,
        .gpus_per_node = count("gpus_per_node", kMostDegree),
        .nvlink_domain = count("nvlink_domain", kMostDegree)};
    if (const double rate = cells_.number("nic_gbps_per_gpu", 0, 1e6).value_or(0); rate > 0) {
      hardware.nic = gigabits_per_second(rate);
    }
    Topology topology = topology_of(hardware, cells_.location(), notes_);
    if (gpus > topology.shape.gpus_per_domain && !hardware.nic) {
      notes_.warn(fmt::format("nic_gbps_per_gpu is not given; assuming the {} preset's",
                              topology.gpu.name));
    }
    return topology;
  }
};

}  // namespace

RunSetup read_training_row(const CsvCells& cells, const Topology* cluster, Notes& notes) {
  return TrainingRowReader(cells, notes).run(cluster);
}

}  // namespace astra
