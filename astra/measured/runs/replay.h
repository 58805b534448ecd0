#pragma once

#include <vector>

#include "astra/job/model_job.h"
#include "astra/measured/runs/measurement.h"
#include "astra/run/simulate.h"

namespace astra {

/// What we predict of a measured run.
struct Forecast {
  Time time;
  Bytes peak_memory;  ///< 0 for a collective.
};

/// The constants that each of the runs rests on. Those of a collective are only its library's.
std::vector<Platform> platforms_for(const std::vector<Measurement>& measurements,
                                    const std::string& profile);

Forecast replay(const RunSetup& run, const Platform& platform, const Settings& settings,
                Notes& notes);

/// One forecast for each. Errors and warnings carry the line of their row.
std::vector<Forecast> replay_all(const std::vector<Measurement>& measurements,
                                 const Settings& settings, Notes& notes);

}  // namespace astra
