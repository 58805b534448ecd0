#include <algorithm>

#include "workload/schedule/stage_builder.h"
#include "workload/schedule/traits.h"

namespace astra {

Block one_f_one_b(const Pipeline& pipeline, int stage, Program& program) {
  const int batches = pipeline.micro_batches;
  const int warm_up = std::min(pipeline.stages - stage - 1, batches);
  StageBuilder builder(pipeline, stage, program);
  const int steps = batches + warm_up;
  builder.repeat(0, steps, 1, [&](std::int64_t step) {
    if (step < batches) builder.forward(0, static_cast<int>(step));
    if (step >= warm_up) builder.backward(0, static_cast<int>(step - warm_up));
    return step < warm_up ? warm_up : steps;
  });
  return std::move(builder).finish();
}

constinit const ScheduleTraits schedule_table::kOneFOneB{
    .title = "1F1B",
    .in_flight = [](const PipelineShape& shape, int stage,
                    int /*chunk*/) { return std::min(shape.stages - stage, shape.micro_batches); },
    .is_default = true,
    .in_megatron = true,
    .sweep_order = 1,
    .what_if_order = 2};

}  // namespace astra
