#pragma once

#include <functional>

#include "system/result/result.h"
#include "workload/text/grouping.h"
#include "workload/text/overlap.h"

namespace astra {

/// How long one collective takes. A pipeline message comes as a send and receive with cause PP,
/// between ranks a stage apart.
using CollectiveTimer = std::function<Time(Collective, Bytes, const Communicator&)>;

/// SimAI's analytical formula, which schedules nothing:
///
///     total  = compute + Σ collective × (1 - overlap) + pipeline + bubble
///     pipeline = 2 × chunks × ga × message × (1 - overlap)
///     bubble = S × (PP - 1) / (ga × chunks)
///
/// S is the compute and the fwd and ig collectives, before overlap, of all rows but the embedding.
Result closed_form(const TextWorkload& workload, const Grouping& grouping, int chunks,
                   const Overlap& overlap, const CollectiveTimer& timer, Notes& notes);

}  // namespace astra
