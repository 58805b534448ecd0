#include "workload/training/stack.h"

namespace astra {
namespace {

constexpr int kStackSchema = 1;

TrainingPlan read_defaults(const JsonValue& object) {
  object.allow_keys({"precision", "sharding", "recompute", "sequence_parallel", "fused_attention",
                     "overlap_gradients", "prefetch_parameters", "overlap_tp", "overlap_cp"});
  const JsonValue recompute = object["recompute"];
  return {.precision = object["precision"].choice(kPrecisions),
          .recompute = parse_recompute(recompute.text(), recompute.location()),
          .sharding = object["sharding"].choice(kShardings),
          .sequence_parallel = object["sequence_parallel"].boolean(),
          .fused_attention = object["fused_attention"].boolean(),
          .overlap_gradients = object["overlap_gradients"].boolean(),
          .prefetch_parameters = object["prefetch_parameters"].boolean(),
          .overlap_tp = object["overlap_tp"].boolean(),
          .overlap_cp = object["overlap_cp"].boolean()};
}

}  // namespace

Stack read_stack(const TextFile& file) {
  const JsonValue root = JsonValue::parse(file);
  root.allow_schema(kStackSchema);
  std::vector<std::string_view> keys = names_in(kStackConstants);
  keys.insert(keys.end(), {"schema", "name", "checked", "defaults", "dropout", "fused_accumulation",
                           "hides_input_gradient", "gradient_bytes", "reduction_bytes", "sources"});
  root.allow_keys(keys);
  Stack stack{.name = root["name"].text(),
              .defaults = read_defaults(root["defaults"]),
              .dropout = root["dropout"].boolean(),
              .fused_accumulation = root["fused_accumulation"].boolean(),
              .hides_input_gradient = root["hides_input_gradient"].boolean(),
              .gradient_bytes = root["gradient_bytes"].integer(1, 4),
              .reduction_bytes = root["reduction_bytes"].integer(1, 4)};
  if (const auto value = root.find("checked")) stack.checked = value->boolean();
  set_neutral(kStackConstants, stack);
  read_constants(root, kStackConstants, stack);
  return stack;
}

}  // namespace astra
