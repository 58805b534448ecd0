#include "astra/job/architecture_notes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "workload/training/documents.h"

namespace astra {
namespace {

/// In the order of `Mixer`.
constexpr auto kMixerNames = std::to_array<std::string_view>(
    {"sparse or compressed attention", "linear attention", "Mamba", "short convolutions"});
static_assert(kMixerNames.size() == std::variant_size_v<Mixer>);

std::set<std::string_view> unchecked_parts(const Model& model, const LayerCensus& census,
                                           const TrainingPlan& plan) {
  std::set<std::string_view> parts;
  for (const Layer& layer : census.kinds) {
    for (const Mixer& mixer : layer.mixers) {
      const auto* shape = std::get_if<Attention>(&mixer);
      if (shape == nullptr || shape->indexer || shape->compression > 0) {
        parts.insert(kMixerNames[mixer.index()]);
      }
    }
  }
  if (model.experts && model.experts->latent > 0) parts.insert("latent experts");
  if (model.residual_streams > 1) parts.insert("hyper-connections");
  if (model.layer_embedding > 0) parts.insert("embeddings by layer");
  if (plan.has_hierarchical_cp()) parts.insert("hierarchical CP");
  if (plan.documents) parts.insert("packed documents");
  return parts;
}

void note_absent_modules(const Model& model, const LayerCensus& census, const TrainingPlan& plan,
                         Notes& notes) {
  const bool has_dense_mlp =
      std::ranges::any_of(census.kinds, [](const Layer& layer) { return layer.ffn > 0; });
  for (const auto& [module, is_there] :
       {std::pair{Module::kLatentUp, model.attention.latent.has_value() || !model.pattern.empty()},
        {Module::kDenseMlp, has_dense_mlp},
        {Module::kExperts, model.experts.has_value()},
        {Module::kExpertActivation, model.experts.has_value()},
        {Module::kSharedExperts, model.experts && model.experts->shared_ffn > 0}}) {
    if (is_there || !plan.recompute.has(module)) continue;
    notes.warn(
        fmt::format("the model has no {} to recompute", recompute_text(Recompute().with(module))));
  }
  if ((plan.graphs == GraphScope{.mlp = true} && !has_dense_mlp) ||
      (!model.experts && !plan.graphs.mlp && (plan.graphs.router || plan.graphs.experts))) {
    notes.warn(
        "--cuda-graphs names a kind of MLP that the model lacks: mlp is a dense one, and moe and "
        "moe_router are experts'");
  }
}

bool has_windows(const LayerCensus& census) {
  const auto is_windowed = [](const Mixer& mixer) {
    const auto* shape = std::get_if<Attention>(&mixer);
    return shape != nullptr && shape->window > 0;
  };
  return std::ranges::any_of(census.kinds, [&](const Layer& layer) {
    return std::ranges::any_of(layer.mixers, is_windowed);
  });
}

}  // namespace

void note_architecture(const Model& model, const TrainingPlan& plan, Notes& notes) {
  const LayerCensus census(model);
  if (const auto parts = unchecked_parts(model, census, plan); !parts.empty()) {
    notes.warn(fmt::format("no measured training run checks the time or memory of these: {}",
                           fmt::join(parts, ", ")));
  }
  note_absent_modules(model, census, plan, notes);
  if (model.experts && has_windows(census)) {
    notes.assume(
        "the only measured runs with both experts and sliding windows, of GPT-OSS, took about 1.4 "
        "times as long as predicted; `simai calibrate` fits to a run of yours");
  }
  if (plan.cp == 1 && plan.cp_all_to_all > 1) {
    notes.assume("--cp-all-to-all has no effect without --cp");
  }
  if (!plan.documents) return;
  if (!plan.fused_attention) {
    notes.assume("unfused attention works out every score, so documents save it nothing");
    return;
  }
  notes.assume(fmt::format(
      "a token's document has {:.0f} tokens on average; waits for another micro-batch's or "
      "replica's longer ones, in a pipeline or at a layer's collectives, count as attention",
      mean_over_documents(plan, [](double length) { return length; })));
}

}  // namespace astra
