#pragma once

#include "astra/request/form/tool.h"
#include "astra/request/simulation_request.h"

namespace astra {

struct GenRequest : SimulationRequest, Fields {
  static constexpr std::string_view kUsage =
      R"(Writes workload.txt, a SimAI text workload, for a model and a plan.

Usage: simai gen -m MODEL -n TOPOLOGY --global-batch N [--tp N --pp N ...]
       simai gen -m MODEL --gpu NAME -g N --global-batch N [--tp N --pp N ...]
)";

  TextField gpu{this, "gpu", "NAME", "a GPU preset or file, in place of a topology"};

  Form form();
};

struct GenResult {
  ModelJob job;
  TextWorkload workload;
};

GenResult run_tool(const GenRequest& request, Context& context);
Reports reports_of(const GenRequest& request, const GenResult& result, Notes& notes);

}  // namespace astra
