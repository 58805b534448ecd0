#include "workload/training/mixer_rules.h"

#include <algorithm>

namespace astra {
namespace {

bool shares_evenly(int count, std::string_view what, int tp, const Requirement& need) {
  return need(count % tp == 0 || tp % count == 0,
              "the model's {} {} can be neither divided nor repeated evenly over TP {}", count,
              what, tp);
}

/// A scan takes whole sequences, so CP divides its heads as TP does.
bool scan_divides(int heads, std::string_view what, const TrainingPlan& plan,
                  const Requirement& need) {
  return need(heads % (std::int64_t{plan.tp} * plan.cp) == 0,
              "TP {} x CP {} does not divide the model's {} {}", plan.tp, plan.cp, heads, what);
}

bool mixer_divides(const Attention& shape, const TrainingPlan& plan, const Requirement& need) {
  const int heads = shape.heads;
  return need(heads % plan.tp == 0, "TP {} does not divide the model's {} heads", plan.tp, heads) &&
         shares_evenly(shape.kv_heads, "key-value heads", plan.tp, need) &&
         need(heads / plan.tp % plan.cp_by_heads() == 0,
              "CP {} by all-to-all does not divide a rank's {} heads", plan.cp_by_heads(),
              heads / plan.tp);
}

bool mixer_divides(const LinearAttention& shape, const TrainingPlan& plan,
                   const Requirement& need) {
  return scan_divides(shape.key_heads, "key heads of linear attention", plan, need);
}

bool mixer_divides(const StateSpace& shape, const TrainingPlan& plan, const Requirement& need) {
  return scan_divides(shape.heads, "Mamba heads", plan, need) &&
         shares_evenly(shape.groups, "Mamba groups", plan.tp, need);
}

bool mixer_divides(const ShortConvolution& /*shape*/, const TrainingPlan& /*plan*/,
                   const Requirement& /*need*/) {
  return true;
}

}  // namespace

bool mixers_divide(const Model& model, const TrainingPlan& plan, const Requirement& need) {
  const auto layer_divides = [&](const Layer& layer) {
    return std::ranges::all_of(layer.mixers, [&](const Mixer& mixer) {
      return std::visit([&](const auto& shape) { return mixer_divides(shape, plan, need); }, mixer);
    });
  };
  return need(plan.cp % plan.cp_by_heads() == 0, "--cp-all-to-all {} does not divide CP {}",
              plan.cp_by_heads(), plan.cp) &&
         (model.pattern.empty() ? mixer_divides(model.attention, plan, need)
                                : std::ranges::all_of(model.pattern, layer_divides)) &&
         (model.mtp_layers == 0 || !model.mtp_layer || layer_divides(*model.mtp_layer));
}

}  // namespace astra
