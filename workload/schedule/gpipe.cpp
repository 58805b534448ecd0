#include "workload/schedule/stage_builder.h"
#include "workload/schedule/traits.h"

namespace astra {

Block gpipe(const Pipeline& pipeline, int stage, Program& program) {
  StageBuilder builder(pipeline, stage, program);
  const int batches = pipeline.micro_batches;
  builder.repeat(0, batches, 1, [&](std::int64_t step) {
    builder.forward(0, static_cast<int>(step));
    return batches;
  });
  builder.repeat(0, batches, -1, [&](std::int64_t step) {
    builder.backward(0, static_cast<int>(batches - 1 - step));
    return batches;
  });
  return std::move(builder).finish();
}

constinit const ScheduleTraits schedule_table::kGpipe{
    .title = "GPipe",
    .reverses_backward = true,
    .in_flight = [](const PipelineShape& shape, int, int) { return shape.micro_batches; },
    .reduces_to =
        [](const PipelineShape& shape) { return shape.micro_batches == 1 ? one_f_one_b : nullptr; },
    .sweep_order = 5};

}  // namespace astra
