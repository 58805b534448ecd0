#include "astra/request/state_fields.h"

#include "system/core/limits.h"
#include "workload/training/layout.h"

namespace astra {

StateFields::StateFields(Fields* owner)
    : layout(owner, "pipeline-layout", "TEXT",
             "each virtual stage's layers in Megatron's notation, such as 'Et*3|(t*4|)*2t*2L'"),
      first_stage_layers(owner, "first-stage-layers", "N",
                         "the first pipeline rank's layers; the others share the rest",
                         whole(0, kMostGpus)),
      last_stage_layers(owner, "last-stage-layers", "N", "the same for the last",
                        whole(0, kMostGpus)),
      shard_group(owner, "shard-group", "N",
                  "shard over this many of the CP x DP ranks, and replicate over the groups "
                  "(default: all, or under hsdp those of an NVLink domain)",
                  whole(1, kMostGpus)),
      optimizer(owner, "optimizer", "NAME", "adam (the default) or muon", one_of(kOptimizers)),
      offloaded_optimizer(owner, "offload-optimizer", "SHARE",
                          "keep and update this share of the optimizer's state on the host, "
                          "from 0 to 1",
                          number(0, 1)),
      offloaded_layers(owner, "offload-layers", "N",
                       "the activations of each stage's first N layers wait in the host's memory",
                       whole(0, kMostGpus)) {}

void StateFields::apply_to(const Model& model, TrainingPlan& plan) const {
  if (layout.given()) layout.blame([&] { set_layout(layout.value(), model, plan); });
  const Parser<int> layers = whole(0, model.layers);
  plan.first_stage_layers = first_stage_layers.get(layers);
  plan.last_stage_layers = last_stage_layers.get(layers);
  plan.shard_group = shard_group.get();
  optimizer.apply_to(plan.optimizer);
  offloaded_optimizer.apply_to(plan.offloaded_optimizer);
  plan.offloaded_layers = offloaded_layers.get(layers).value_or(0);
}

}  // namespace astra
