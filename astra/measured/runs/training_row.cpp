#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "astra/measured/runs/aliases.h"
#include "astra/measured/runs/hardware.h"
#include "astra/measured/runs/rows.h"
#include "astra/presets/presets.h"
#include "configs/presets.h"
#include "system/input/text/quantity.h"
#include "workload/training/plan_check.h"
#include "workload/training/stack.h"

namespace astra {
namespace {

constexpr int kMostWidth = 1 << 22;
constexpr int kMostDegree = 1 << 12;
constexpr int kUsualHeadDim = 128;
constexpr int kUsualWidthPerLayer = 128;

constexpr auto kSwitches = std::to_array<Named<bool>>({{"1", true},
                                                       {"true", true},
                                                       {"yes", true},
                                                       {"on", true},
                                                       {"0", false},
                                                       {"false", false},
                                                       {"no", false},
                                                       {"off", false},
                                                       {"none", false}});

/// For a word that we do not know: the first of these that it contains says which of ours is
/// nearest.
using Hint = Named<std::string_view>;
constexpr auto kStackHints = std::to_array<Hint>({{"deepspeed", "megatron-deepspeed"},
                                                  {"neox", "megatron-deepspeed"},
                                                  {"nemo", "nemo"},
                                                  {"bridge", "nemo"},
                                                  {"megatron", "megatron-core"},
                                                  {"fsdp", "fsdp"},
                                                  {"torch", "fsdp"}});
constexpr auto kShardingHints = std::to_array<Hint>({{"sdp", "zero3"},
                                                     {"3", "zero3"},
                                                     {"full", "zero3"},
                                                     {"hybrid", "zero3"},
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

/// Reads a row's cells, and warns wherever it has to guess.
class TrainingRowReader {
 public:
  TrainingRowReader(const CsvCells& cells, Notes& notes) : cells_(cells), notes_(notes) {}

  RunSetup run(const Topology* cluster) const {
    TrainingRun run{.model = model(), .stack = stack()};
    const TrainingPlan given =
        plan(run.model, read_stack(preset_file("stacks", "stack", run.stack)).defaults);
    if (!uses_rotary_positions(run.model)) run.model.learned_positions = given.sequence;
    run.plan = legal(run.model, given);
    run.work_scale = static_cast<double>(given.tokens()) / run.plan.tokens();
    return {cluster != nullptr ? checked_for_room(*cluster, given.gpus, cells_.location())
                               : topology(given.gpus),
            std::move(run)};
  }

 private:
  /// Tables write 0 for what is not used.
  std::optional<int> count(std::string_view column, int most) const {
    const auto value = cells_.integer(column, 0, most);
    return value == 0 ? std::nullopt : value;
  }

  int count_or_assume(std::string_view column, int most, std::int64_t usual) const {
    if (const auto value = count(column, most)) return *value;
    usual = std::clamp<std::int64_t>(usual, 1, most);
    notes_.warn(fmt::format("{} is not given; assuming {}", column, usual));
    return static_cast<int>(usual);
  }

  bool flag(std::string_view column, bool usual) const {
    const std::string_view text = cells_.text(column);
    if (text.empty()) return usual;
    if (const auto value = find_named(kSwitches, text)) return *value;
    if (const auto number = to_number(text)) return *number != 0;
    warn_unknown(column, "1");
    return true;
  }

  void warn_unknown(std::string_view column, std::string_view taken) const {
    const std::string_view text = cells_.text(column);
    notes_.warn(text.empty() ? fmt::format("{} is not given; assuming {}", column, taken)
                             : fmt::format("{} {} is unknown; taking it as {}", column,
                                           in_quotes(text), taken));
  }

  template <class Hints>
  std::string_view hinted(std::string_view column, const Hints& hints,
                          std::string_view otherwise = "") const {
    const std::string text = lower_case(cells_.text(column));
    const auto hint = std::ranges::find_if(
        hints, [&](const Hint& entry) { return text.find(entry.name) != std::string::npos; });
    const std::string_view nearest = hint == hints.end() ? otherwise : hint->value;
    warn_unknown(column, nearest);
    return nearest;
  }

  template <class Table, class Hints, class T>
  void read_choice(std::string_view column, const Table& table, const Hints& hints,
                   T& value) const {
    const std::string_view text = cells_.text(column);
    if (text.empty()) return;
    const auto known = find_named(table, text);
    value = known ? *known : choose(table, hinted(column, hints), column);
  }

  Precision precision(Precision usual) const {
    const std::string_view text = cells_.text("precision");
    if (text.empty()) return usual;
    if (const auto known = find_named(kPrecisions, text)) return *known;
    const std::string_view nearest = nearest_precision(text);
    warn_unknown("precision", nearest);
    return choose(kPrecisions, nearest, "precision");
  }

  Recompute recompute(Recompute usual) const {
    const std::string_view text = cells_.text("recompute");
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
    if (lower_case(text).ends_with(".json")) return std::string(text);
    for (const Preset& preset : built_in_presets()) {
      if (preset.folder == "stacks" && same_name(preset.name, text))
        return std::string(preset.name);
    }
    const bool sharded = find_named(kShardings, cells_.text("sharding")) == Sharding::kParameters;
    const std::string_view likely = sharded                         ? "fsdp"
                                    : flag("flash_attention", true) ? "megatron-core"
                                                                    : "megatron-lm";
    return std::string(hinted("stack", kStackHints, likely));
  }

  /// Gated MLPs and grouped heads came in with Llama, as did rotary positions and an output layer
  /// of its own. A model with neither is taken to be built like GPT-3.
  static bool uses_rotary_positions(const Model& model) {
    return model.gated || model.attention.kv_heads < model.attention.heads;
  }

  Attention attention(int hidden) const {
    const auto head_dim = count("head_dim", kMostDegree);
    Attention attention{
        .heads = count_or_assume("heads", kMostDegree, hidden / head_dim.value_or(kUsualHeadDim))};
    attention.kv_heads =
        std::min(attention.heads, count("kv_heads", kMostDegree).value_or(attention.heads));
    attention.head_dim = head_dim.value_or(divide_up(hidden, attention.heads));
    attention.value_dim = count("value_dim", kMostDegree).value_or(attention.head_dim);
    attention.window = count("window", kMostGpus).value_or(0);
    attention.windowed_share = attention.window > 0 ? 1 : 0;
    if (const auto kv_rank = count("kv_rank", kMostWidth)) {
      attention.latent = {count("query_rank", kMostWidth).value_or(0), *kv_rank,
                          count("rope_dim", attention.head_dim).value_or(0)};
    }
    return attention;
  }

  std::optional<Experts> experts(const Model& model) const {
    const int experts = count("experts", kMostDegree).value_or(1);
    if (experts == 1) return std::nullopt;
    return Experts{.count = experts,
                   .top_k = count_or_assume("topk", experts, 2),
                   .ffn = count("expert_ffn", kMostWidth).value_or(model.ffn),
                   .shared_ffn = count("shared_ffn", kMostWidth).value_or(0),
                   .dense_layers = count("dense_layers", model.layers).value_or(0),
                   .period = count("expert_period", model.layers).value_or(1)};
  }

  Model model() const {
    const auto layers = count("layers", kMostDegree);
    if (!layers && !count("hidden", kMostWidth)) {
      throw InputError(cells_.location(), "the row gives neither layers nor hidden; fill them in");
    }
    Model model{.name = "the model", .gated = flag("gated_mlp", false)};
    model.hidden = count_or_assume("hidden", kMostWidth, layers.value_or(0) * kUsualWidthPerLayer);
    model.layers = count_or_assume("layers", kMostDegree, model.hidden / kUsualWidthPerLayer);
    model.ffn =
        count_or_assume("ffn", kMostWidth,
                        count("expert_ffn", kMostWidth)
                            .value_or(model.gated ? model.hidden * 7 / 2 : model.hidden * 4));
    model.vocab = count_or_assume("vocab", kMostGpus, 51200);
    model.attention = attention(model.hidden);
    model.experts = experts(model);
    model.tied_embeddings = flag("tied_embeddings", !uses_rotary_positions(model));
    return model;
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

  TrainingPlan plan(const Model& model, TrainingPlan plan) const {
    read_degrees(plan);
    plan.precision = precision(plan.precision);
    read_choice("sharding", kShardings, kShardingHints, plan.sharding);
    read_choice("cp_exchange", kContextExchanges, kExchangeHints, plan.context_exchange);
    read_choice("schedule", kSchedules, kScheduleHints, plan.schedule);
    plan.recompute = recompute(plan.recompute);
    plan.sequence_parallel = flag("sequence_parallel", plan.sequence_parallel);
    plan.fused_attention = flag("flash_attention", plan.fused_attention);
    // A model two layers short of filling its stages was made so for the embedding and the loss.
    const int cuts = plan.pp * plan.chunks;
    const bool leaves_slots = model.layers % cuts != 0 && (model.layers + 2) % cuts == 0;
    plan.embedding_slot = flag("embedding_slot", leaves_slots);
    plan.loss_slot = flag("loss_slot", leaves_slots);
    plan.expert_skew = cells_.number("expert_skew", 1, kMostDegree).value_or(plan.expert_skew);
    if (!cells_.text("overlap").empty()) plan.set_overlap(flag("overlap", true));
    return plan;
  }

  TrainingPlan legal(const Model& model, const TrainingPlan& given) const {
    const std::optional<std::string> fault = plan_fault(model, given);
    if (!fault) return given;
    const TrainingPlan rounded = with_whole_batch(given);
    const TrainingPlan plan = is_legal(model, rounded) ? rounded : nearest_legal(model, given);
    notes_.warn(fmt::format(
        "{}; predicting tp {}, pp {}, vp {}, cp {}, ep {}, micro_batch {} and global_batch {}, "
        "scaled to the row's tokens",
        *fault, plan.tp, plan.pp, plan.chunks, plan.cp, plan.ep, plan.micro_batch,
        plan.global_batch));
    return plan;
  }

  Topology topology(int gpus) const {
    Hardware hardware{.gpu = std::string(cells_.text("gpu")),
                      .fabric = std::string(cells_.text("fabric")),
                      .gpus = gpus,
                      .gpus_per_node = count("gpus_per_node", kMostDegree)};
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

  const CsvCells& cells_;
  Notes& notes_;
};

}  // namespace

RunSetup read_training_row(const CsvCells& cells, const Topology* cluster, Notes& notes) {
  return TrainingRowReader(cells, notes).run(cluster);
}

}  // namespace astra
