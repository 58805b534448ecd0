#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "astra/cli/commands.h"
#include "astra/cli/network_options.h"
#include "astra/cli/output_folder.h"
#include "astra/measured/fleet/fleet_bench.h"
#include "astra/measured/logs/nccl_tests.h"
#include "astra/run/bench.h"
#include "astra/tools/bench/reports.h"
#include "system/collective/nccl/forced_rings.h"
#include "system/input/quantity.h"

namespace astra {
namespace {

constexpr std::string_view kBenchUsage =
    R"(Times one collective over a range of sizes, and prints the table that nccl-tests would.

Usage: simai bench COLLECTIVE -n TOPOLOGY [-b 1K -e 8G -f 2] [options]
       simai bench [COLLECTIVE] --fleet node|pair|rail -n TOPOLOGY [options]

COLLECTIVE is all_reduce, all_gather, reduce_scatter, alltoall, broadcast, reduce, sendrecv or
barrier. With -o or -r it also writes bench.txt and bench.json.

With --fleet it runs on each node, pair of nodes or rail, and prints SuperBench's results for
simai diagnose (with -o or -r, also in fleet.jsonl). COLLECTIVE then defaults to the first six.
)";

constexpr auto kElementBytes = std::to_array<Named<int>>({{"int8", 1},
                                                          {"uint8", 1},
                                                          {"int32", 4},
                                                          {"uint32", 4},
                                                          {"int64", 8},
                                                          {"uint64", 8},
                                                          {"half", 2},
                                                          {"float", 4},
                                                          {"double", 8},
                                                          {"bfloat16", 2},
                                                          {"f8e4m3", 1},
                                                          {"f8e5m2", 1}});

DataType data_type_named(std::string_view name) {
  for (const auto& [known, bytes] : kElementBytes) {
    if (same_name(known, name)) return {known, bytes};
  }
  unknown_name("data type", name, names_in(kElementBytes), {});
}

Bench read_bench(const Arguments& arguments) {
  if (arguments.operands().empty() && !arguments.has("fleet")) {
    throw InputError("no collective is given; write, say, simai bench all_reduce -n FILE");
  }
  const auto size = [&](const std::string& name, Bytes otherwise) {
    const auto text = arguments.text(name);
    return text ? parse_size(*text, "--" + name) : otherwise;
  };
  Bench bench;
  if (!arguments.operands().empty()) bench.collective = collective_named(arguments.operands()[0]);
  bench.most = size("maxbytes", std::max(bench.most, size("minbytes", {})));
  bench.least = size("minbytes", std::min(bench.least, bench.most));
  bench.step = size("stepbytes", bench.step);
  bench.factor = arguments.integer("stepfactor", 1, 1 << 30).value_or(bench.factor);
  if (bench.factor > 1 && arguments.has("stepbytes")) {
    throw InputError("-f and -i each say how the size grows; keep one");
  }
  if (const auto name = arguments.text("datatype")) bench.type = data_type_named(*name);
  return bench;
}

std::string fleet_results(const Arguments& arguments, const Bench& bench, Console& console) {
  const FleetScope scope = choose(kFleetScopes, arguments.text("fleet").value_or(""), "--fleet");
  if (arguments.has("ngpus")) throw InputError("--fleet runs on every node; leave out -g");
  std::vector<Collective> collectives{bench.collective};
  if (arguments.operands().empty()) {
    collectives.clear();
    for (const auto& operation : kFleetOperations) collectives.push_back(operation.value);
  }
  const Topology topology = read_cluster(arguments, console.notes());
  return fleet_jsonl(bench_fleet(scope, collectives, sizes_of(bench), topology,
                                 read_settings(arguments, {}, console), console.notes()));
}

void do_bench(const Arguments& arguments, Console& console) {
  const OutputFolder folder(arguments);
  const bool saves = arguments.has("output") || arguments.has("prefix");
  if (saves) folder.check_writable();
  Notes& notes = console.notes();
  Bench bench = read_bench(arguments);
  if (arguments.has("fleet")) {
    const std::string results = fleet_results(arguments, bench, console);
    if (saves) folder.write({{"fleet.jsonl", results}});
    console.flush_warnings();
    console.out() << results;
    return;
  }
  const Topology topology = read_cluster(arguments, notes);
  bench.ranks = arguments.integer("ngpus", 1, kMostGpus).value_or(topology.shape.gpus);
  if (bench.ranks > topology.shape.gpus) {
    throw InputError(fmt::format("-g asks for {} GPUs, and the topology has {}; use a larger one",
                                 bench.ranks, topology.shape.gpus));
  }
  const Settings settings = read_settings(arguments, {}, console);
  const std::vector<BenchRow> rows = run_bench(bench, topology, settings, notes);
  warn_of_unused_rings(settings.forced_rings, notes);
  const std::string table = nccl_table(bench, rows, topology, settings, notes);
  const std::string json = bench_json(bench, rows, topology, settings, notes);
  if (saves) folder.write({{"bench.txt", table}, {"bench.json", json}});
  console.flush_warnings();
  console.out() << (arguments.has("json") ? json : table);
}

}  // namespace

Command bench_command() {
  const OptionGroup test{
      "Test",
      {{"minbytes,b", "SIZE", "the first size of the whole buffer (default: 32M)"},
       {"maxbytes,e", "SIZE", "the largest (default: 32M)"},
       {"stepfactor,f", "N", "multiply by this from one size to the next"},
       {"stepbytes,i", "SIZE", "or add this (default: 1M)"},
       {"ngpus,g", "N", "use the first N GPUs (default: all)"},
       {"datatype,d", "TYPE", "float (the default), half, bfloat16, int8 and so on"},
       {"fleet", "SCOPE", "run on each node, pair or rail, and print SuperBench's results"}}};
  return {kBenchUsage,
          {test, network_options(), unrecorded_packet_options(), OutputFolder::options()},
          do_bench,
          1};
}

}  // namespace astra
