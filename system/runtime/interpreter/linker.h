#pragma once

#include <deque>
#include <span>
#include <vector>

#include "system/collective/operation_map.h"
#include "system/runtime/accounting/manifest.h"
#include "system/runtime/job.h"

namespace astra {

/// One of a program's blocks, with what each of its ops refers to on one stage.
struct LinkedBlock {
  struct Target {
    int operation = kNoOperation;       ///< Of a collective or a send.
    int pipe = 0;                       ///< Of a send or a receive.
    const LinkedBlock* body = nullptr;  ///< Of a repeat that runs at all.
  };

  std::span<const Op> ops;
  std::vector<Target> targets;  ///< By op.

  // Of one run of it, with its repeats.
  Time compute;
  bool only_computes =
      true;  ///< Alike on all ranks, apart from awaiting the streams that it `drains`.
  StreamSet drains = 0;
  StreamSet leaves_busy = 0;
};

struct LinkedJob {
  std::deque<LinkedBlock> blocks;
  std::vector<const LinkedBlock*> stages;
  JobManifest manifest;
};

/// Numbers the job's pipes, and adds its collectives and messages to `operations`.
LinkedJob link_job(const Job& job, OperationTable& operations);

}  // namespace astra
