#include "astra/request/expert_fields.h"

#include <fmt/format.h>

#include "astra/request/job_fields.h"
#include "workload/training/experts/dispatcher.h"
#include "workload/training/experts/routing.h"

namespace astra {
namespace {

void read_expert_groups(const ExpertFields& fields, Experts& experts) {
  if (const auto groups = fields.groups.get(whole(1, experts.count))) {
    if (experts.count % *groups != 0) {
      throw InputError(fmt::format("--expert-groups {} does not divide the model's {} experts",
                                   *groups, experts.count));
    }
    experts.groups = *groups;
    if (*groups > 1) fields.top_groups.required("--top-groups N, which --expert-groups needs");
    experts.top_groups = 1;
  }
  if (!fields.top_groups.given()) return;
  if (experts.groups == 1 && !fields.groups.given()) {
    throw InputError("the model's experts have no groups for --top-groups; add --expert-groups N");
  }
  const int fewest = divide_up(experts.top_k, experts.count / experts.groups);
  experts.top_groups = fields.top_groups.get(whole(fewest, experts.groups)).value();
}

std::shared_ptr<const ExpertRouting> read_expert_routing(const ExpertFields& fields,
                                                         const Model& model, std::uint64_t seed,
                                                         Notes& notes) {
  ExpertRouting routing;
  if (const auto path = fields.tokens.get()) {
    refuse_with("--expert-tokens", fields.spread);
    routing = read_routing(fields.tokens.blame([&] { return read_text_file(*path); }),
                           model.experts.value(), notes);
  } else if (fields.spread.given()) {
    routing = drawn_routing(model, fields.spread.value(), seed);
  }
  routing.capacity = fields.capacity.get();
  routing.padded = fields.pad.given();
  if (routing.padded)
    fields.capacity.required("--capacity-factor F, which --pad-to-capacity needs");
  return std::make_shared<const ExpertRouting>(std::move(routing));
}

}  // namespace

ExpertFields::ExpertFields(Fields* owner)
    : dispatcher(owner, "dispatcher", "NAME",
                 fmt::format("carries tokens to experts: {} (default: the first)",
                             fmt::join(names_in(kDispatchers), ", ")),
                 one_of(kDispatchers)),
      sms(owner, "dispatch-sms", "N", "the SMs of deepep or hybridep (default: the library's)",
          whole(1, 96)),
      fp8(owner, "fp8-dispatch", "on|off",
          "deepep sends tokens in FP8 (default: off, as in Megatron)", one_of(kOnOrOff)),
      fp8_gates(owner, "fp8-expert-gates", "on|off",
                "keep the input of the experts' activation in FP8 (default: off)",
                one_of(kOnOrOff)),
      fused(owner, "fused-experts", "on|off",
            "activation and quantisation are part of the experts' GEMMs", one_of(kOnOrOff)),
      groups(owner, "expert-groups", "N", "for node-limited routing (default: the model's)",
             whole(1, kMostDegree)),
      top_groups(owner, "top-groups", "N", "of those, how many a token may use",
                 whole(1, kMostDegree)),
      spread(owner, "expert-spread", "F",
             fmt::format("draw experts' loads by --seed, with this deviation over their mean "
                         "(default: 0, balanced; {} is like a real router)",
                         kUsualSpread),
             number(0, 10)),
      tokens(owner, "expert-tokens", "FILE",
             "a table of tokens by expert, and by layer if it has that"),
      capacity(owner, "capacity-factor", "F",
               "an expert drops tokens beyond this many times the mean", number(0.01, 1000)),
      pad(owner, "pad-to-capacity", "and is padded up to that, so that the host need not wait") {}

void ExpertFields::apply_to(Model& model, TrainingPlan& plan, std::uint64_t seed,
                            Notes& notes) const {
  const FieldList routing{spread, tokens, capacity, pad};
  if (!model.experts) {
    refuse_with("a model without experts",
                {dispatcher, sms, fp8, fp8_gates, fused, groups, top_groups, routing});
    return;
  }
  dispatcher.apply_to(plan.dispatcher);
  sms.apply_to(plan.dispatch_sms);
  fp8.apply_to(plan.fp8_dispatch);
  fp8_gates.apply_to(plan.fp8_expert_gates);
  fused.apply_to(plan.fused_experts);
  const DispatcherTraits& row = traits_of(plan.dispatcher);
  const std::string chosen = fmt::format("--dispatcher {}", row.name);
  if (!row.kernels) refuse_with(chosen, sms);
  if (!row.sends_fp8 && fp8.value()) refuse_with(chosen, fp8);
  if (!row.can_pad) refuse_with(chosen, pad);
  if (plan.expert_skew > 1) refuse_with("--expert-skew", {spread, tokens});
  read_expert_groups(*this, *model.experts);
  if (routing.first_given() != nullptr)
    plan.routing = read_expert_routing(*this, model, seed, notes);
}

}  // namespace astra
