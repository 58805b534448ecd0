#include <fmt/core.h>

#include "astra/cli/about.h"
#include "network/ns3/helper_process.h"

namespace astra {
namespace {

std::string ns3_status() {
  if (kBuildFacts.ns3_version.empty()) return "not built";
  const auto helper = cosim::find_helper();
  return fmt::format("ns-3 {}, {}", kBuildFacts.ns3_version,
                     helper ? "in " + helper->string() : "but simai-ns3 is not installed");
}

std::string mpi_status() {
  if (kBuildFacts.mpi_version.empty()) return "not built";
  return fmt::format("MPI {}, in the separate program simai-mpi", kBuildFacts.mpi_version);
}

}  // namespace

std::string version_text() {
  return fmt::format(
      "simai {}\n"
      "ns3 backend  {}\n"
      "MPI sweeps   {}\n"
      "compiler     {}, build type {}\n"
      "libraries    {}\n",
      kBuildFacts.version, ns3_status(), mpi_status(), kBuildFacts.compiler,
      kBuildFacts.build_type.empty() ? "None" : kBuildFacts.build_type, kBuildFacts.libraries);
}

}  // namespace astra
