#pragma once

#include <vector>

#include "system/runtime/accounting/manifest.h"
#include "system/runtime/job.h"

namespace astra {

/// By load, the largest factor that a rank takes.
std::vector<double> largest_factors(const Program& program);

/// Adds to a result how uneven the job's loads are.
///
/// If every rank `took_largest` factors, it also names the rank for which that is nearest to true,
/// and bounds the error. A rank that has the largest factor of every load waits for no peer, so
/// that the iteration and that rank's figures are then exact, but for what its peers lose to
/// overlap while they are ahead.
void describe_loads(Result& result, const Job& job, const JobManifest& manifest, bool took_largest);

}  // namespace astra
