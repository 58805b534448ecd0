#include "astra/job/expert_notes.h"

#include <fmt/core.h>

#include "workload/training/experts/dispatcher.h"
#include "workload/training/experts/routing.h"

namespace astra {

void note_expert_caveats(const Model& model, const TrainingPlan& plan, Notes& notes) {
  if (!model.experts) return;
  const ExpertLoads loads = expert_loads(*model.experts, plan);
  const bool by_layer = plan.routing && !plan.routing->layers.empty();
  const double most = most_skew(*model.experts, plan.ep);
  if (!by_layer && plan.expert_skew > most) {
    notes.assume(fmt::format(
        "at EP {} no rank can get more than {:.3g} times its share, so that is the skew", plan.ep,
        most));
  }
  if (plan.ep == 1) return;
  if (!by_layer && plan.expert_skew == 1 && !loads.fixed) {
    notes.assume(fmt::format(
        "routing is balanced, as benchmarks force it to be; a real router is reported to be 4 to "
        "20% slower, and --expert-spread {} is like one",
        kUsualSpread));
  }
  if (by_layer && !loads.ranks.empty() && plan.routing->layers.size() > 1) {
    notes.assume(
        "layers are pooled: one rank stands for the busiest of each, and has the time of them all");
  }
  const DispatcherTraits& dispatcher = traits_of(plan.dispatcher);
  // HybridEP can keep the counts on the GPU, but only within a graph of the whole iteration.
  const bool counts_on_gpu = plan.graphs.iteration && dispatcher.kernels && dispatcher.can_pad;
  if ((plan.graphs.iteration || plan.graphs.experts) && !loads.fixed && !counts_on_gpu) {
    notes.warn(fmt::format(
        "{} needs the counts of tokens on the host, so a real run cannot capture the experts in a "
        "CUDA graph; add --capacity-factor 1 --pad-to-capacity, or take --cuda-graphs "
        "attn,moe_router",
        dispatcher.name));
  }
  if (dispatcher.kernels && plan.expert_tp() > 1) {
    notes.assume(fmt::format(
        "{} is taken to run over EP, with NCCL's all-gather over ETP; Megatron runs it over both",
        dispatcher.name));
  }
  if (dispatcher.sends_fp8 && !plan.fp8_dispatch && format_of(plan.precision).is_quantised()) {
    notes.assume("tokens are dispatched in 16 bits, as in Megatron; --fp8-dispatch on halves them");
  }
}

}  // namespace astra
