#pragma once

#include "astra/cli/arguments.h"
#include "astra/cli/console.h"
#include "astra/cli/output_folder.h"
#include "astra/run/simulate.h"

namespace astra {

inline constexpr Option kTopologyOption{
    "topology,n", "FILE", "the cluster: our JSON, or a SimAI, HPCC or ASTRA-sim topology"};

/// The options of every command that simulates a network.
OptionGroup network_options();
OptionGroup packet_options();
/// Less --series and --fct, for a command that has no place for what they record.
OptionGroup unrecorded_packet_options();
/// The network's options and those, in one group, with the command's own help for --threads.
OptionGroup simulation_options(std::string_view threads_help);

std::optional<std::uint64_t> read_seed(const Arguments& arguments);
std::optional<int> read_threads(const Arguments& arguments);

/// `defaults`, changed by what was given.
Settings read_settings(const Arguments& arguments, Settings defaults, Console& console);

void apply_overrides(const Arguments& arguments, Topology& topology, Notes& notes);

/// The files that `recording` asks for.
std::vector<OutputFile> recorded_files(const NetworkLog& log, const Recording& recording);

/// Throws an InputError if the topology has fewer than the job's `gpus`.
void require_room(const Topology& topology, int gpus);

/// Reads -n, and applies the options that override the file.
Topology read_cluster(const Arguments& arguments, Notes& notes);

}  // namespace astra
