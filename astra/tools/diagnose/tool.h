#pragma once

#include "astra/measured/fleet/diagnosis.h"
#include "astra/measured/fleet/fleet_bench.h"
#include "astra/report/sections/fleet_format.h"
#include "astra/request/network_fields.h"

namespace astra {

struct DiagnoseRequest : Fields {
  static constexpr std::string_view kUsage =
      R"(Applies SuperBench's rules to a fleet's results, and prints the defective nodes with reasons.

Usage: simai diagnose -d RESULTS.jsonl -r RULES.yaml [-b BASELINE.json | -n TOPOLOGY] [options]

Variance rules hold each node against the file of -b, or the simulation of -n, or else the fleet's
median. simai bench --fleet writes results to try rules on.
)";

  TextField baseline{this, "baseline,b", "FILE",
                     "each metric's right value, in JSON; or the word median", "median"};
  Field<FleetScope> scope{this,
                          "fleet",
                          "SCOPE",
                          "for -n: the collectives ran on each node (the default), pair or rail",
                          one_of(kFleetScopes, "--fleet"),
                          FleetScope::kNode};
  Field<FleetFormat> format{this,
                            "format",
                            "NAME",
                            "jsonl (the default), json, csv or md",
                            one_of(kFleetFormats, "format"),
                            FleetFormat::kJsonLines};
  Switch all{this, "all", "every node, with its verdict and all its values"};

  FleetFields input;
  NetworkFields network;
  FleetOutputFields output;

  Form form() {
    return {{{"Input", {input, FieldList(*this).without({format, all})}},
             {"Network", network},
             {"Output", {format, all, output}}}};
  }
  OutputFolder folder() const { return output.folder(); }
};

struct DiagnoseResult {
  FleetFormat format;
  Fleet fleet;
  Diagnosis diagnosis;
};

DiagnoseResult run_tool(const DiagnoseRequest& request, Context& context);
Reports reports_of(const DiagnoseRequest& request, const DiagnoseResult& result, Notes& notes);

}  // namespace astra
