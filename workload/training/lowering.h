#pragma once

#include "workload/training/stages.h"

namespace astra {

/// One iteration: the schedule's passes, the traffic of the weights and their gradients, and the
/// optimizer. Its layers are the operators, in the order of `kOperators`.
Program lower(const Training& training, const ModelWork& work, const Stages& stages);

/// What a rank sends to the next stage for one micro-batch.
Bytes pipeline_message(const Training& training);

}  // namespace astra
