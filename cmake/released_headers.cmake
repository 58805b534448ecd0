# The include paths of released headers that have since moved. Each row is the released path, and
# then the headers that hold what it held. A forwarding header is generated for each.
set(simai_moved_headers
  "astra/model_job.h astra/job/model_job.h"
  "astra/placement.h astra/job/placement.h"
  "astra/platform.h astra/presets/platform.h"
  "astra/presets.h astra/presets/presets.h"
  "astra/simulate.h astra/run/simulate.h"
  "astra/text_job.h astra/job/text_job.h"
  "astra/trace_job.h astra/job/trace_job.h"
  "astra/traffic.h astra/run/traffic.h"
  "astra/user_job.h astra/job/user_job.h"
  "network/backend_context.h network/backend/backend_context.h"
  "network/topology/link_faults.h network/topology/link_condition.h"
  "system/cluster.h system/core/cluster.h"
  "system/collective/collective.h system/program/collective.h"
  "system/core/constant.h system/input/constant.h"
  "system/core/json_input.h system/input/json_input.h"
  "system/core/names.h system/input/names.h"
  "system/core/spell.h system/core/time_span.h"
  "system/core/text_input.h system/input/text_input.h"
  "system/ledger.h system/result/ledger.h"
  "system/network_backend.h system/runtime/network_backend.h"
  "system/network_log.h system/result/network_log.h"
  "system/program.h system/program/program.h"
  "system/record.h system/result/record.h"
  "system/result.h system/result/result.h"
  "workload/model/accelerator.h workload/compute/accelerator.h"
  "workload/model/memory.h workload/training/memory.h"
  "workload/model/operators.h workload/compute/operators.h"
  "workload/model/pieces.h workload/training/layer_work.h"
  "workload/model/stack.h workload/training/stack.h"
  "workload/model/stages.h workload/training/stages.h"
  "workload/model/training.h workload/training/training.h"
  "workload/model/training_plan.h workload/training/training_plan.h")

set(simai_forwarding_headers ${PROJECT_BINARY_DIR}/forwarding)
foreach(row IN LISTS simai_moved_headers)
  string(REPLACE " " ";" homes ${row})
  list(POP_FRONT homes released)
  list(TRANSFORM homes REPLACE ".+" "#include \"\\0\"\n")
  string(JOIN "" includes ${homes})
  file(CONFIGURE OUTPUT ${simai_forwarding_headers}/${released}
       CONTENT "#pragma once\n\n${includes}#include \"astra/api/aliases.h\"\n")
endforeach()
