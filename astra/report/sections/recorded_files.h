#pragma once

#include <vector>

#include "astra/report/sections/network_log.h"
#include "astra/request/form/output.h"

namespace astra {

/// The files that `recording` asks for.
inline std::vector<OutputFile> recorded_files(const NetworkLog& log, const Recording& recording) {
  std::vector<OutputFile> files;
  if (recording.flows) files.push_back({"flows.csv", flows_csv(log.flows)});
  if (recording.series_interval) files.push_back({"ports.csv", ports_csv(log)});
  return files;
}

}  // namespace astra
