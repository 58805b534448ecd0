#include "workload/training/stages.h"

#include "workload/schedule/traits.h"

namespace astra {

Stages::Stages(const Model& model, const TrainingPlan& plan)
    : stages_(plan.pp),
      mirrored_(traits_of(plan.chosen_schedule()).mirrored),
      chunks_(mirrored_ ? 2 : plan.chunks),
      virtual_stages_(static_cast<std::size_t>(plan.pp) * plan.chunks) {
  const int count = plan.pp * plan.chunks;
  const int slots = plan.slots(model.layers);
  const int spare = slots % count;
  const int first_longer = spare == count - 1 ? 0 : 1;
  virtual_stages_.front().push_back({LayerKind::kEmbedding, 1});
  const std::vector<LayerKind> kinds = layer_kinds(model);
  int slot = plan.embedding_slot ? -1 : 0;
  for (int index = 0; index < count; ++index) {
    const bool is_longer = index >= first_longer && index < first_longer + spare;
    Chunk& own = virtual_stages_[index];
    for (const int end = slot + slots / count + (is_longer ? 1 : 0); slot < end; ++slot) {
      if (slot < 0 || slot >= model.layers) continue;
      const LayerKind kind = kinds[slot];
      if (own.empty() || own.back().kind != kind) own.push_back({kind, 0});
      ++own.back().count;
    }
  }
  if (model.mtp_layers > 0) virtual_stages_.back().push_back({kinds.back(), model.mtp_layers});
  virtual_stages_.back().push_back({LayerKind::kHead, 1});
}

const Chunk& Stages::chunk(int stage, int chunk) const {
  if (mirrored_) return virtual_stages_[chunk == 0 ? stage : stages_ - 1 - stage];
  return virtual_stages_[chunk * stages_ + stage];
}

int Stages::layers(int stage) const {
  int layers = 0;
  for (int index = 0; index < chunks_; ++index) {
    for (const auto [kind, count] : chunk(stage, index)) {
      if (is_layer(kind)) layers += count;
    }
  }
  return layers;
}

Weights Stages::weights(int stage, const ModelWork& work) const {
  Weights sum;
  for (int index = 0; index < chunks_; ++index) {
    for (const auto [kind, count] : chunk(stage, index)) sum += work[kind].weights * count;
  }
  return sum;
}

}  // namespace astra
