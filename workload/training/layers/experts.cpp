#include "workload/training/layers/parts.h"

namespace astra {

/// The busiest rank sets the pace, so each is given that one's tokens.
void add_experts(RankLayer& layer, const Experts& experts) {
  constexpr int kRoutingKernels = 12;
  const double etp = layer.plan.expert_tp();
  const double local_experts = static_cast<double>(experts.count) / layer.plan.ep;
  const double skew = std::min<double>(layer.plan.expert_skew, layer.plan.ep);
  const double sent = 2 * layer.own_tokens * experts.top_k * layer.hidden;
  const double received = sent * skew * etp;
  const double rows = received / (2 * layer.hidden) / local_experts;
  const double width = experts.ffn / etp;
  // Tokens are sorted by expert before they are sent, and again if several experts receive them.
  const double sorted = layer.state + sent + (local_experts > 1 ? 2 * received : 0);

  layer.build.begin(Operator::kRouter, Module::kMlp);
  layer.build.linear(
      {layer.own_tokens, layer.hidden, 1.0 * experts.count, Linear::Split::kNone, 1, false});
  layer.build.host_round_trip(kRoutingKernels);
  layer.build.pointwise(sorted, sorted, kRoutingKernels);
  layer.build.exchange(Collective::kAllToAll, sent * skew, Axis::kEp);
  layer.build.exchange(Collective::kAllGather, received, Axis::kExpertTp);
  layer.build.keep(layer.as_operand(received));

  layer.build.begin(Operator::kExpertUp, Module::kMlp);
  layer.build.linear({rows, layer.hidden, layer.model.gated ? 2 * width : width,
                      Linear::Split::kNone, local_experts});
  add_activation(layer, Operator::kExpertActivation, local_experts * rows * width);
  layer.build.begin(Operator::kExpertDown, Module::kMlp);
  layer.build.linear({rows, width, layer.hidden, Linear::Split::kNone, local_experts});

  layer.build.begin(Operator::kCombine, Module::kMlp);
  layer.build.exchange(Collective::kReduceScatter, received, Axis::kExpertTp);
  layer.build.exchange(Collective::kAllToAll, sent * skew, Axis::kEp);
  layer.build.pointwise(sorted, sorted + sent, 4);
  layer.build.keep(sent);
}

}  // namespace astra
