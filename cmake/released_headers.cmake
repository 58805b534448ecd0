# The released include paths of headers that have since moved. <astra/api.h> still reaches all that
# they held, so a header that forwards to it is generated at each.
set(simai_moved_headers
  astra/model_job.h
  astra/placement.h
  astra/platform.h
  astra/presets.h
  astra/simulate.h
  astra/text_job.h
  astra/trace_job.h
  astra/traffic.h
  astra/user_job.h
  network/backend_context.h
  network/topology/link_faults.h
  system/cluster.h
  system/collective/added_algorithm.h
  system/collective/collective.h
  system/collective/library.h
  system/collective/tuner.h
  system/core/constant.h
  system/core/json_input.h
  system/core/names.h
  system/core/spell.h
  system/core/text_input.h
  system/ledger.h
  system/network_backend.h
  system/network_log.h
  system/program.h
  system/record.h
  system/result.h
  workload/model/accelerator.h
  workload/model/memory.h
  workload/model/operators.h
  workload/model/pieces.h
  workload/model/stack.h
  workload/model/stages.h
  workload/model/training.h
  workload/model/training_plan.h)

set(simai_forwarding_headers ${PROJECT_BINARY_DIR}/forwarding)
foreach(path IN LISTS simai_moved_headers)
  file(CONFIGURE OUTPUT ${simai_forwarding_headers}/${path}
       CONTENT "#pragma once\n\n#include \"astra/api.h\"\n")
endforeach()
