#include "astra/cli/trace_options.h"

#include <fmt/core.h>

#include "workload/trace/chakra/export.h"
#include "workload/trace/chakra/reader.h"

namespace astra {

UserJob read_trace_job(const Arguments& arguments, const std::string& path, Notes& notes) {
  refuse_with(arguments, "a Chakra trace",
              {"schedule", "vpp", "tp_o", "ep_o", "dp_o", "pp_o", "busbw"});
  auto trace = std::make_shared<const chakra::Trace>(
      chakra::read_trace(path, arguments.text("groups"), notes));
  std::string name = trace->name;
  return {std::move(name), TraceJob{std::move(trace), arguments.integer("gpus", 1, kMostGpus),
                                    arguments.number("compute-scale", 0, 1e6).value_or(1)}};
}

void export_chakra(const UserJob& job, const Topology& topology, const OutputFolder& folder,
                   Notes& notes) {
  chakra::ExportedTrace trace = chakra::export_trace(program_of(job, topology, notes));
  std::vector<OutputFile> files;
  for (std::string& bytes : trace.ranks) {
    files.push_back({fmt::format("chakra.{}.et", files.size()), std::move(bytes)});
  }
  files.push_back({"chakra.json", std::move(trace.groups)});
  folder.write(files);
  notes.assume(
      fmt::format("wrote {0}.RANK.et with {1} nodes in all, and {0}.json; -w {0} runs them",
                  folder.path_of("chakra"), trace.nodes));
}

}  // namespace astra
