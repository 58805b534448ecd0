#include <algorithm>

#include "workload/schedule/stage_builder.h"
#include "workload/schedule/traits.h"

namespace astra {

Block zero_bubble(const Pipeline& pipeline, int stage, Program& program) {
  const int batches = pipeline.micro_batches;
  const int warm_up = std::min(pipeline.stages - stage - 1, batches);
  const int lag = warm_up + stage;
  StageBuilder builder(pipeline, stage, program);
  const int steps = batches + lag;
  builder.repeat(0, steps, 1, [&](std::int64_t index) {
    const int step = static_cast<int>(index);
    if (step < batches) builder.forward(0, step);
    if (step >= warm_up && step - warm_up < batches) builder.input_gradient(0, step - warm_up);
    if (step >= lag) builder.weight_gradient(0, step - lag);
    if (step < warm_up) return warm_up;
    return step < lag ? lag : steps;
  });
  return std::move(builder).finish();
}

constinit const ScheduleTraits schedule_table::kZeroBubble{
    .title = "ZB-H1",
    .splits_backward = true,
    .in_flight = [](const PipelineShape& shape, int,
                    int) { return std::min(shape.stages, shape.micro_batches); },
    .sweep_order = 3,
    .what_if_order = 1};

}  // namespace astra
